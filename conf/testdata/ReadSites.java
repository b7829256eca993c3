import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Usage: ReadSites KEYFILE DIR...
 *
 * <p>Prints a line for each site directory: "malformed", or a word for each key in KEYFILE, which is
 * "unset", "endless", or "=" and the value in Base64.
 */
public class ReadSites {
  public static void main(String[] args) throws Exception {
    // Each class adds its files to those that every Configuration loads.
    new HdfsConfiguration();
    new YarnConfiguration();
    List<String> keys = Files.readAllLines(Paths.get(args[0]));
    for (int i = 1; i < args.length; i++) {
      Configuration conf = new Configuration();
      conf.setClassLoader(new URLClassLoader(new URL[] {new File(args[i]).toURI().toURL()}));
      System.out.println(describe(conf, keys));
    }
  }

  private static String describe(Configuration conf, List<String> keys) {
    try {
      conf.size();
    } catch (RuntimeException e) {
      return "malformed";
    }
    StringBuilder line = new StringBuilder();
    for (String key : keys) {
      try {
        String value = conf.get(key);
        line.append(value == null ? "unset" : "=" + Base64.getEncoder().encodeToString(value.getBytes(StandardCharsets.UTF_8)));
      } catch (IllegalStateException e) {
        line.append("endless");
      }
      line.append(' ');
    }
    return line.toString();
  }
}
