/** Prints the JVM's largest heap in MB, the property "word", and the arguments. */
public class Heap {
  public static void main(String[] args) {
    com.sun.management.HotSpotDiagnosticMXBean jvm =
        java.lang.management.ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class);
    long heap = Long.parseLong(jvm.getVMOption("MaxHeapSize").getValue());
    System.err.println("heap " + (heap >> 20) + " " + System.getProperty("word") + " " + String.join("|", args));
    System.exit(7);
  }
}
