import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Runs several of Hadoop's tools in one JVM. Each argument is a class below org.apache.hadoop, with its arguments. */
public class Tools {
  public static void main(String[] lines) throws Exception {
    for (String line : lines) {
      String[] words = line.split(" ");
      Configuration conf = new HdfsConfiguration();
      conf.setBoolean("fs.hdfs.impl.disable.cache", true);
      Tool tool = (Tool) Class.forName("org.apache.hadoop." + words[0]).getConstructor(Configuration.class).newInstance(conf);
      if (ToolRunner.run(conf, tool, Arrays.copyOfRange(words, 1, words.length)) != 0) {
        throw new IllegalStateException("failed: " + line);
      }
    }
    System.exit(0);
  }
}
