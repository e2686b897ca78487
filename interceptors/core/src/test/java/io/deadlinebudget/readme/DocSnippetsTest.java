package io.deadlinebudget.readme;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Keeps the manual true: its Java and Kotlin are copies of code that the build compiles. */
class DocSnippetsTest {
  private static final Path ROOT = Path.of("..", "..");
  private static final Pattern CODE_BLOCK =
      Pattern.compile(
          "(?:<!-- snippet: (\\S+) -->\\R)? *```(?:java|kotlin)\\R(.*?)```", Pattern.DOTALL);
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]+)");

  private static final Pattern SECTION_LINK = Pattern.compile("]\\((?!https?:)([^)#]*)#([^)]+)");

  static List<Path> pages() throws IOException {
    try (Stream<Path> top = Files.list(ROOT);
        Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(top, docs).filter(file -> file.toString().endsWith(".md")).toList();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyCodeBlockIsARunOfLinesInTheSourceFileThatItNames(Path page) throws IOException {
    Matcher block = CODE_BLOCK.matcher(Files.readString(page));
    while (block.find()) {
      assertThat(block.group(1)).as("the source of%n%s", block.group(2)).matches(".+\\.(java|kt)");
      List<String> source = lines(Files.readString(ROOT.resolve(block.group(1))));
      List<String> shown = lines(block.group(2));
      // A block may open with those of the file's imports that it needs.
      List<String> imports =
          shown.stream().takeWhile(line -> line.startsWith("import ") || line.isEmpty()).toList();
      assertThat(source)
          .as(block.group(1))
          .containsAll(imports)
          .containsSequence(shown.subList(imports.size(), shown.size()));
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkLeadsToAFile(Path page) throws IOException {
    LINK.matcher(Files.readString(page))
        .results()
        .forEach(link -> assertThat(page.resolveSibling(link.group(1))).exists());
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkToASectionFindsItsHeading(Path page) throws IOException {
    Matcher link = SECTION_LINK.matcher(Files.readString(page));
    while (link.find()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(Files.readAllLines(target))
          .filteredOn(line -> line.startsWith("#"))
          .map(
              heading ->
                  heading
                      .toLowerCase(Locale.ROOT)
                      .replaceAll("^#+ |[^\\w -]", "")
                      .replace(' ', '-'))
          .as("the headings of %s", target)
          .contains(link.group(2));
    }
  }

  private static List<String> lines(String text) {
    return text.lines().map(String::strip).toList();
  }
}
