using System;
using System.Collections.Generic;

// Fills the heap, and prints how many MB fitted, and the arguments.
static class Heap {
  static int Main(string[] args) {
    var kept = new List<byte[]>(1000);
    try {
      while (kept.Count < 1000) kept.Add(new byte[1 << 20]);
    } catch (OutOfMemoryException) {
    }
    int fitted = kept.Count;
    kept.Clear();
    Console.Error.WriteLine("heap " + fitted + " " + string.Join("|", args));
    return 7;
  }
}
