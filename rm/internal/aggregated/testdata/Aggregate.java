import java.io.File;
import java.nio.file.Files;
import java.util.Collections;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.logaggregation.AggregatedLogFormat.LogKey;
import org.apache.hadoop.yarn.logaggregation.AggregatedLogFormat.LogValue;
import org.apache.hadoop.yarn.logaggregation.ContainerLogsRequest;
import org.apache.hadoop.yarn.logaggregation.filecontroller.*;

/**
 * Aggregate ROOT USER SOURCE... uploads logs as four nodes do, one for each format and codec, and prints them as "yarn logs"
 * does. A SOURCE is an application's id, with a node's log directory for each round as SOURCE/ROUND.
 */
public class Aggregate {
  static final String[] FORMATS = {"TFile", "IFile"}, CODECS = {"none", "gz"};

  public static void main(String[] args) throws Exception {
    String root = args[0], user = args[1];
    for (int i = 2; i < args.length; i++) {
      File source = new File(args[i]);
      ApplicationId app = ApplicationId.fromString(source.getName());
      for (int node = 0; node < 4; node++) {
        upload(controller(root, FORMATS[node / 2], CODECS[node % 2]), app, user, node, source);
      }
      ContainerLogsRequest request = new ContainerLogsRequest();
      request.setAppId(app);
      request.setAppOwner(user);
      request.setBytes(Long.MAX_VALUE);
      try (java.io.OutputStream out = Files.newOutputStream(new File(root, app + ".txt").toPath())) {
        for (String format : FORMATS) {
          controller(root, format, "none").readAggregatedLogs(request, out);
        }
      }
    }
  }

  static LogAggregationFileController controller(String root, String format, String codec) {
    Configuration conf = new YarnConfiguration();
    conf.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem"); // these can append
    conf.set("fs.AbstractFileSystem.file.impl", "org.apache.hadoop.fs.local.RawLocalFs");
    conf.set("tfile.io.chunk.size", "4096");
    conf.set("yarn.nodemanager.remote-app-log-dir", root);
    conf.set("yarn.nodemanager.log-aggregation.compression-type", codec);
    conf.set("yarn.log-aggregation.file-formats", format);
    conf.set("yarn.log-aggregation.file-controller.IFile.class",
        "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController");
    return new LogAggregationFileControllerFactory(conf).getFileControllerForWrite();
  }

  static void upload(LogAggregationFileController controller, ApplicationId app, String user, int node, File source) throws Exception {
    int rounds = source.list().length;
    NodeId id = NodeId.newInstance("node", 8040 + node);
    Path file = controller.getRemoteNodeLogFileForApp(app, user, id);
    new File(file.getParent().toUri().getPath()).mkdirs();
    Map<ApplicationAccessType, String> acls = new java.util.HashMap<>(Collections.singletonMap(ApplicationAccessType.VIEW_APP, " "));
    LogAggregationFileControllerContext context = new LogAggregationFileControllerContext(
        file, file.suffix(".tmp"), rounds > 1, rounds > 1 ? 3600 : -1, app, acls, id, UserGroupInformation.createRemoteUser(user));
    for (int round = 1; round <= rounds; round++) {
      controller.initializeWriter(context);
      for (int n = 1; n <= 2; n++) {
        ContainerId container = ContainerId.newContainerId(ApplicationAttemptId.newInstance(app, 1), 2 * node + n);
        controller.write(new LogKey(container), new LogValue(Collections.singletonList(source + "/" + round), container, user));
      }
      context.setUploadedLogsInThisCycle(true);
      context.setLogUploadTimeStamp(System.currentTimeMillis());
      controller.postWrite(context);
      controller.closeWriter();
    }
  }
}
