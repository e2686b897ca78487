package io.deadlinebudget.demo.cli;

import io.deadlinebudget.demo.faults.StoreFault;
import io.deadlinebudget.demo.host.ConfigFile;
import io.deadlinebudget.demo.scenes.Scene;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.logging.Level;
import java.util.logging.Logger;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;

/** The demo's entry point. */
@Command(
    name = "demo",
    description = "Three gRPC services under one deadline: gateway, orders and store.",
    scope = ScopeType.INHERIT,
    usageHelpWidth = 100,
    subcommands = {
      ScenesCommand.class,
      ServeCommand.Gateway.class,
      ServeCommand.Orders.class,
      ServeCommand.Store.class,
      CallCommand.class,
      ConfigCommand.class
    })
public final class Main {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  private Main() {}

  /** Runs a command. Exits with 1 if it fails, and with 2 if the arguments are wrong. */
  public static void main(String[] args) {
    Logger.getLogger("").setLevel(Level.WARNING);
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Main())
        .setExpandAtFiles(false)
        .registerConverter(Duration.class, Values::duration)
        .registerConverter(ConfigFile.class, Main::configFile)
        .registerConverter(InetSocketAddress.class, Values::address)
        .registerConverter(StoreFault.class, text -> Values.oneOf(StoreFault.values(), text))
        .registerConverter(Scene.class, text -> Values.oneOf(Scene.values(), text))
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> {
              command.getErr().println(command.getCommandName() + ": " + explain(failure));
              return 1;
            });
  }

  private static ConfigFile configFile(String name) {
    try {
      return ConfigFile.read(Path.of(name));
    } catch (IOException | IllegalArgumentException e) {
      throw new TypeConversionException(explain(e));
    }
  }

  private static String explain(Throwable failure) {
    // The message of a missing or unreadable file is only its name.
    String text =
        failure.getMessage() == null || failure instanceof FileSystemException
            ? failure.getClass().getSimpleName() + ": " + failure.getMessage()
            : failure.getMessage();
    Throwable cause = failure.getCause();
    return cause == null || text.contains(String.valueOf(cause.getMessage()))
        ? text
        : text + ": " + explain(cause);
  }
}
