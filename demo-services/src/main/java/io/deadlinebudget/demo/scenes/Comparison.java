package io.deadlinebudget.demo.scenes;

import java.io.PrintWriter;
import java.util.function.Function;

/** Prints the same figures of two runs side by side. */
record Comparison<T>(PrintWriter out, T left, T right) {
  /** Prints the heading of the library's run beside that of stock gRPC. */
  static <T> Comparison<T> withStock(PrintWriter out, T library, T stock) {
    return under(out, "with the library", library, "stock gRPC", stock);
  }

  /** Prints a heading. */
  static <T> Comparison<T> under(
      PrintWriter out, String leftTitle, T left, String rightTitle, T right) {
    out.println();
    new Comparison<>(out, leftTitle, rightTitle).row("", title -> title);
    return new Comparison<>(out, left, right);
  }

  void row(String what, Function<T, Object> figure) {
    out.printf("%-28s %-34s %s%n", what, figure.apply(left), figure.apply(right));
  }
}
