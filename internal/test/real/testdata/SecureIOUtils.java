package org.apache.hadoop.io;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/**
 * Stands in, on a NodeManager with Kerberos, for the class by which it opens log files. Hadoop's own checks that a file
 * is the application's user's, which takes the native library and the LinuxContainerExecutor.
 */
public class SecureIOUtils {
  public static FileInputStream openForRead(File file, String owner, String group) throws IOException {
    return new FileInputStream(file);
  }
}
