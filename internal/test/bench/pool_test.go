//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
)

var (
	poolRuns        = flag.Int("pool.runs", 3, "Pool: runs of each measure but the warm rate")
	poolRounds      = flag.Int("pool.rounds", 8, "Pool: maps or jobs for the warm rate, of which the later half counts")
	poolItems       = flag.Int("pool.items", 200_000, "Pool: our items in each of those")
	poolSparkTasks  = flag.Int("pool.sparktasks", 10_000, "Pool: Spark's tasks in each of those")
	poolColdItems   = flag.Int("pool.cold", 1000, "Pool: items of a cold job")
	poolCommands    = flag.Int("pool.commands", 10_000, "Pool: commands through examples/parallel")
	poolContainers  = flag.Int("pool.containers", 200, "Pool: commands through examples/shell")
	poolSleepers    = flag.Int("pool.sleepers", 1600, "Pool: items that sleep 100 ms")
	poolLargeNumber = flag.Int("pool.large", 1_000_000, "Pool: items with 100-byte results; a tenth and ten times as many are run too")
)

// TestPool measures pools beside Spark, and beside a container for each command. Both sides have two
// workers of four slots.
func TestPool(t *testing.T) {
	program, parallel, shell := hadoop.Build(t, "internal/test/bench/pool"), hadoop.Build(t, "examples/parallel"), hadoop.Build(t, "examples/shell")
	spark := compileSpark(t)
	b := poolBench{arena(t, 2), program}
	table := Table{{"Measure", "yarnam", "Beside", "Its figure", "Ratio", "Target"}}
	defer func() { fmt.Print("\n", table.String()) }()
	repeat := func(run func() figures) figures {
		all := figures{}
		for range *poolRuns {
			all.merge(run())
		}
		return all
	}
	alone := func(measure string, s Sample, target Target) {
		table.Add(measure, s.String(), "", "", "", target.Judge(s.Median()))
	}

	t.Run("Rate", func(t *testing.T) {
		own := b.run(t, "rate", *poolItems, *poolRounds)["per_second"][*poolRounds/2:]
		other := spark.run(t, b.cluster, *poolSparkTasks, *poolRounds)["per_second"][*poolRounds/2:]
		ratio, verdict := Ratio(own, other, AtLeast(50))
		table.Add("Empty items a second, warm", own.String(), "Spark", other.String(), ratio, verdict)
	})
	t.Run("Cold", func(t *testing.T) {
		own := repeat(func() figures { return b.run(t, "cold", *poolColdItems, 1) })["last_s"]
		other := repeat(func() figures { return spark.run(t, b.cluster, *poolColdItems, 1) })["last_s"]
		ratio, verdict := Ratio(other, own, AtLeast(10))
		table.Add("Submit to the last of "+number(float64(*poolColdItems))+" results, s", own.String(), "Spark", other.String(), ratio, verdict)
	})
	t.Run("Commands", func(t *testing.T) {
		own := repeat(func() figures { return b.commands(t, *poolCommands, parallel, "-workers", "2", "-slots", "4") })["per_second"]
		other := repeat(func() figures {
			return b.commands(t, *poolContainers, shell, "-n", strconv.Itoa(*poolContainers), "-memory", strconv.Itoa(taskMB))
		})["per_second"]
		ratio, verdict := Ratio(own, other, AtLeast(100))
		table.Add("`true` commands a second", own.String(), "A container each", other.String(), ratio, verdict)
	})
	t.Run("Busy", func(t *testing.T) {
		alone("Slots kept busy by items of 100 ms, %", repeat(func() figures { return b.run(t, "busy", *poolSleepers, 1) })["busy_percent"], AtLeast(95))
	})
	t.Run("Large", func(t *testing.T) {
		var fewer figures
		for _, count := range []int{*poolLargeNumber / 10, *poolLargeNumber, *poolLargeNumber * 10} {
			got, items := repeat(func() figures { return b.run(t, "large", count, 1) }), number(float64(count))+" results of 100 bytes: "
			for _, cost := range [][2]string{{"time, s", "work_s"}, {"the AM's CPU, s", "cpu_s"}} {
				if fewer != nil {
					ratio, verdict := Ratio(got[cost[1]], fewer[cost[1]], AtMost(12))
					table.Add(items+cost[0], got[cost[1]].String(), "A tenth as many", fewer[cost[1]].String(), ratio, verdict)
				}
			}
			alone(items+"the AM's peak memory, MB", got["peak_mb"], AtMost(1024))
			alone(items+"the same in recovery", got["recovery_peak_mb"], AtMost(1024))
			var recovery Target
			if count <= *poolLargeNumber {
				recovery = AtMost(5)
			}
			alone(items+"recovery, s", got["recovery_s"], recovery)
			fewer = got
		}
	})
}

type poolBench struct {
	*cluster
	program string
}

// run submits our AM with the default size.
func (b poolBench) run(t *testing.T, mode string, count, rounds int) figures {
	out := filepath.Join(t.TempDir(), "figures")
	args := []string{"-mode", mode, "-out", out, "-count", strconv.Itoa(count), "-rounds", strconv.Itoa(rounds)}
	if *profiles != "" {
		must(t, os.MkdirAll(*profiles, 0o700))
		args = append(args, "-profile", filepath.Join(*profiles, "pool-"+mode))
	}
	began := time.Now()
	app, err := b.client.Submit(within(t), rm.Spec{Program: b.program, Args: args, MaxAttempts: 2})
	must(t, err)
	outcome, err := app.Wait(within(t))
	must(t, err)
	must(t, outcome.Err())
	text, err := os.ReadFile(out)
	must(t, err)
	return poolFigures(t, "yarnam", string(text), began)
}

// commands times a client from its start to its exit, with count lines as its input.
func (b poolBench) commands(t *testing.T, count int, client string, args ...string) figures {
	cmd := exec.CommandContext(within(t), client, append(args, "--", "true")...)
	cmd.Env, cmd.Stdin = b.clientEnv(), strings.NewReader(strings.Repeat("item\n", count))
	began := time.Now()
	hadoop.Output(t, cmd)
	return figures{"per_second": {float64(count) / time.Since(began).Seconds()}}
}

func (c *cluster) clientEnv() []string {
	return []string{"HADOOP_CONF_DIR=" + c.siteDir, "HADOOP_USER_NAME=" + hadoop.Submitter, "PATH=" + os.Getenv("PATH")}
}

// poolFigures reads lines of a name and a number. It adds "last_s", the time from began to "at_last_ms".
func poolFigures(t *testing.T, side, text string, began time.Time) figures {
	got := figures{}
	for line := range strings.Lines(text) {
		var name string
		var value float64
		_, err := fmt.Sscan(line, &name, &value)
		must(t, err)
		if name == "at_last_ms" {
			name, value = "last_s", time.UnixMilli(int64(value)).Sub(began).Seconds()
		}
		got[name] = append(got[name], value)
	}
	t.Log(side, map[string]Sample(got))
	return got
}

// A sparkJob is testdata/SparkItems.java, ready to submit.
type sparkJob struct{ home, jar string }

func compileSpark(t *testing.T) sparkJob {
	s, classes := sparkJob{hadoop.SparkHome(t), filepath.Join(t.TempDir(), "items.jar")}, t.TempDir()
	bin := filepath.Join(hadoop.JavaHome(t), "bin")
	hadoop.Output(t, exec.Command(filepath.Join(bin, "javac"), "-proc:none", "-cp", s.home+"/jars/*", "-d", classes, "testdata/SparkItems.java"))
	hadoop.Output(t, exec.Command(filepath.Join(bin, "jar"), "cf", s.jar, "-C", classes, "."))
	return s
}

// run has Spark's jars on the nodes already, and its driver in the client, which spares it an upload and a launch.
func (s sparkJob) run(t *testing.T, c *cluster, count, rounds int) figures {
	env := []string{"JAVA_HOME=" + hadoop.JavaHome(t), "SPARK_LOCAL_IP=127.0.0.1"}
	settings := []string{
		"spark.ui.enabled=false", "spark.driver.host=127.0.0.1", "spark.log.level=WARN", "spark.yarn.jars=local:" + s.home + "/jars/*",
		"spark.executor.memoryOverhead=3072", "spark.yarn.am.memoryOverhead=3072", // for a JVM to pass the check of virtual memory
	}
	for _, pair := range env {
		settings = append(settings, "spark.yarn.appMasterEnv."+pair, "spark.executorEnv."+pair)
	}
	args := []string{"--master", "yarn", "--class", "SparkItems", "--num-executors", "2", "--executor-cores", "4"}
	for _, setting := range settings {
		args = append(args, "--conf", setting)
	}
	cmd := exec.CommandContext(within(t), filepath.Join(s.home, "bin", "spark-submit"), append(args, s.jar, strconv.Itoa(rounds), strconv.Itoa(count))...)
	cmd.Dir, cmd.Env = t.TempDir(), append(append(c.clientEnv(), env...), "SPARK_HOME="+s.home)
	began := time.Now()
	return poolFigures(t, "Spark", hadoop.Output(t, cmd), began)
}
