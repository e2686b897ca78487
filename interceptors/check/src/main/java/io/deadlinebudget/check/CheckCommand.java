package io.deadlinebudget.check;

import static java.util.Objects.requireNonNull;

import io.deadlinebudget.config.ServiceConfig;
import io.deadlinebudget.policy.BudgetPolicy;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** Runs a {@link ChainCheck} on files. */
@Command(
    name = "check",
    description = "Checks that the policies of a chain of services fit one deadline.",
    sortOptions = false,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {"0:The check passed.", "1:The check failed.", "2:The input is bad."})
final class CheckCommand implements Callable<Integer> {
  private static final int FAILED = 1;

  enum Format {
    TEXT,
    JSON
  }

  @Spec @Nullable CommandSpec spec;

  @Parameters(arity = "1..*", paramLabel = "POLICY", description = "One policy file a service.")
  List<Path> policies = new ArrayList<>();

  @Option(
      names = "--deadline",
      required = true,
      paramLabel = "TIME",
      converter = TimeConverter.class,
      description = "The deadline of a request at the entry, such as 300ms or 1.5s.")
  Duration deadline = Duration.ZERO;

  @Option(
      names = "--service-config",
      paramLabel = "[CALLER[:CALLEE]=]FILE",
      description = "A service config: for all channels, or for one service's. May be repeated.")
  List<String> configs = new ArrayList<>();

  @Option(
      names = "--entry",
      paramLabel = "NAME",
      description = "The method or route to check. Default: each that nothing calls.")
  @Nullable String entry;

  @Option(
      names = "--attempt-ceiling",
      paramLabel = "N",
      description = "The ceiling on maxAttempts that the services load configs with. Default: 5.")
  int attemptCeiling = ServiceConfig.empty().attemptCeiling();

  @Option(names = "--format", paramLabel = "text|json", description = "Default: text.")
  Format format = Format.TEXT;

  @Option(names = "--strict", description = "Fail on warnings too.")
  boolean strict;

  @Override
  public Integer call() {
    CommandLine command = requireNonNull(spec).commandLine();
    Report report;
    try {
      report = check();
    } catch (IllegalArgumentException e) {
      command.getErr().println(Text.printable(String.valueOf(e.getMessage())));
      return ExitCode.USAGE;
    }
    PrintWriter out = command.getOut();
    out.print(format == Format.JSON ? report.toJson() : report.toString());
    out.flush();
    return (strict ? report.findings().isEmpty() : report.passed()) ? ExitCode.OK : FAILED;
  }

  private Report check() {
    ChainCheck check = new ChainCheck();
    for (Path file : policies) {
      check.policy(file.toString(), read(file, BudgetPolicy::read));
    }
    ServiceConfig.Loader loader = ServiceConfig.withAttemptCeiling(attemptCeiling);
    for (String config : configs) {
      int equals = config.indexOf('=');
      String channels = equals < 0 ? BudgetPolicy.ALL : config.substring(0, equals);
      String file = config.substring(equals + 1);
      check.serviceConfig(channels, file, read(Path.of(file), loader::read));
    }
    return entry == null ? check.run(deadline) : check.run(entry, deadline);
  }

  private static <T> T read(Path file, Reader<T> reader) {
    try {
      return reader.read(file);
    } catch (IOException e) {
      String why = e instanceof NoSuchFileException ? "there is no such file" : e.toString();
      throw new IllegalArgumentException("Cannot read " + file + ": " + why, e);
    }
  }

  private interface Reader<T> {
    T read(Path file) throws IOException;
  }

  static final class TimeConverter implements ITypeConverter<Duration> {
    private static final Pattern TIME = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,6})?) ?(ms|s|m|h)");

    @Override
    public Duration convert(String text) {
      Matcher parts = TIME.matcher(text);
      if (!parts.matches()) {
        throw new TypeConversionException(
            "expected a time with a unit (ms, s, m or h), such as 300ms, but found '" + text + "'");
      }
      Duration seconds = Duration.parse("PT" + parts.group(1) + "S");
      return switch (parts.group(2)) {
        case "ms" -> seconds.dividedBy(Duration.ofSeconds(1).toMillis());
        case "m" -> seconds.multipliedBy(Duration.ofMinutes(1).toSeconds());
        case "h" -> seconds.multipliedBy(Duration.ofHours(1).toSeconds());
        default -> seconds;
      };
    }
  }
}
