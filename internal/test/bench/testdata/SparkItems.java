import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Spark's side of the benchmark of pools: ROUNDS jobs of COUNT tasks, each of which adds one to a number.
 * It prints its figures as package pool's AM writes them.
 */
public final class SparkItems {
  public static void main(String[] args) {
    int rounds = Integer.parseInt(args[0]);
    int count = Integer.parseInt(args[1]);
    List<Integer> numbers = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      numbers.add(n);
    }
    try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
      for (int round = 0; round < rounds; round++) {
        long began = System.nanoTime();
        List<Integer> results = context.parallelize(numbers, count).map(n -> n + 1).collect();
        double seconds = (System.nanoTime() - began) / 1e9;
        System.out.println("at_last_ms " + System.currentTimeMillis());
        System.out.println("per_second " + count / seconds);
        for (int n = 0; n < count; n++) {
          if (results.get(n) != n + 1) {
            throw new IllegalStateException("result " + n + " is " + results.get(n));
          }
        }
      }
    }
  }
}
