package io.deadlinebudget.http;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import org.jspecify.annotations.Nullable;

/**
 * The body of a {@link GuardedResponse}. The container's stream or writer is null if the response
 * was taken over before the handler asked for it, and then nothing is sent.
 */
final class GuardedOutput {
  private GuardedOutput() {}

  static ServletOutputStream stream(@Nullable ServletOutputStream real, GuardedResponse response) {
    return new ServletOutputStream() {
      @Override
      public void write(int b) throws IOException {
        response.send(() -> requireNonNull(real).write(b));
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        response.send(() -> requireNonNull(real).write(bytes, offset, length));
      }

      /** Some containers take text that is not Latin-1 here, which the base class would refuse. */
      @Override
      public void print(String text) throws IOException {
        response.send(() -> requireNonNull(real).print(text));
      }

      @Override
      public void flush() throws IOException {
        response.send(() -> requireNonNull(real).flush());
      }

      @Override
      public void close() throws IOException {
        response.send(() -> requireNonNull(real).close());
      }

      @Override
      public boolean isReady() {
        return !response.isTakenOver() && requireNonNull(real).isReady();
      }

      @Override
      public void setWriteListener(WriteListener listener) {
        if (!response.isTakenOver()) {
          requireNonNull(real).setWriteListener(listener);
        }
      }
    };
  }

  static PrintWriter writer(@Nullable PrintWriter real, GuardedResponse response) {
    Writer guarded =
        new Writer() {
          @Override
          public void write(char[] chars, int offset, int length) throws IOException {
            response.send(() -> requireNonNull(real).write(chars, offset, length));
          }

          @Override
          public void flush() throws IOException {
            response.send(() -> requireNonNull(real).flush());
          }

          @Override
          public void close() throws IOException {
            response.send(() -> requireNonNull(real).close());
          }
        };
    return new PrintWriter(guarded) {
      /** This is how a handler that streams learns that its caller has left. */
      @Override
      public boolean checkError() {
        return super.checkError() || response.isTakenOver() || requireNonNull(real).checkError();
      }
    };
  }
}
