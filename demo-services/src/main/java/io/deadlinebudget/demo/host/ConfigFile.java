package io.deadlinebudget.demo.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import io.deadlinebudget.config.ServiceConfig;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** One service config, for the library and for a stock channel. */
public record ConfigFile(ServiceConfig config, String json) {

  /** Returns the demo's own {@code service-config.json}. */
  public static ConfigFile bundled() throws IOException {
    try (InputStream in = ConfigFile.class.getResourceAsStream("/service-config.json")) {
      String json = new String(requireNonNull(in).readAllBytes(), UTF_8);
      return new ConfigFile(ServiceConfig.parse(json), json);
    }
  }

  /** Reads and checks a file. */
  public static ConfigFile read(Path file) throws IOException {
    return new ConfigFile(ServiceConfig.read(file), Files.readString(file));
  }

  /** Returns the config as {@code defaultServiceConfig} takes it. */
  public Map<String, ?> asMap() {
    return new Gson().fromJson(json, new TypeToken<Map<String, Object>>() {});
  }
}
