/** A program for trying the example: it says which shard it is, and how large a heap it was given. */
public class Hello {
  public static void main(String[] args) {
    long heap = Runtime.getRuntime().maxMemory() >> 20;
    System.out.println("hello from " + System.getenv("SHARD") + ", with a heap of " + heap + " MB");
  }
}
