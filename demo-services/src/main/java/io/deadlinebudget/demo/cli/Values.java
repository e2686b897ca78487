package io.deadlinebudget.demo.cli;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the values of flags. */
final class Values {
  private static final Pattern DURATION = Pattern.compile("([1-9][0-9]{0,5})(ms|s)");
  private static final Pattern ADDRESS = Pattern.compile("([^:]+|\\[.+]):([1-9][0-9]{0,4})");
  private static final int LAST_PORT = 65535;

  private Values() {}

  static Duration duration(String text) {
    Matcher match = DURATION.matcher(text);
    if (!match.matches()) {
      throw expected("1 to 999999 with a unit, such as 300ms or 2s", text);
    }
    long amount = Long.parseLong(match.group(1));
    return match.group(2).equals("s") ? Duration.ofSeconds(amount) : Duration.ofMillis(amount);
  }

  static InetSocketAddress address(String text) {
    Matcher match = ADDRESS.matcher(text);
    if (!match.matches() || Integer.parseInt(match.group(2)) > LAST_PORT) {
      throw expected("HOST:PORT with a port from 1 to " + LAST_PORT, text);
    }
    InetSocketAddress address =
        new InetSocketAddress(match.group(1), Integer.parseInt(match.group(2)));
    if (address.isUnresolved()) {
      throw expected("a host that resolves", text);
    }
    return address;
  }

  static String format(InetSocketAddress address) {
    String host = address.getAddress().getHostAddress();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  static <T> T oneOf(T[] allowed, String text) {
    return Arrays.stream(allowed)
        .filter(value -> value.toString().equals(text))
        .findFirst()
        .orElseThrow(() -> expected("one of " + Arrays.toString(allowed), text));
  }

  private static TypeConversionException expected(String what, String text) {
    return new TypeConversionException("expected " + what + ", but got '" + text + "'");
  }

  /** A port to listen on, where 0 is any free one. */
  static final class Port implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("[0-9]{1,5}") || Integer.parseInt(text) > LAST_PORT) {
        throw expected("a port from 0 to " + LAST_PORT, text);
      }
      return Integer.valueOf(text);
    }
  }
}
