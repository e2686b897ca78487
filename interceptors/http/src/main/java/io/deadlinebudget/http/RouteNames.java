package io.deadlinebudget.http;

import io.deadlinebudget.policy.BudgetPolicy;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Names a request's route where no framework does. Each name comes from the policy or from a
 * servlet's mapping, so callers cannot make more of them. Thread-safe.
 */
final class RouteNames {
  private static final Set<String> METHODS =
      Set.of("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");

  /**
   * A name in the policy, taken apart.
   *
   * @param open whether it ends with a wildcard for any further segments
   */
  private record Template(String name, String method, List<String> segments, boolean open) {
    static Template of(String name) {
      int space = name.indexOf(' ');
      List<String> all = segmentsOf(name.substring(space + 1));
      boolean open = name.endsWith("/*") || name.endsWith("/**");
      return new Template(
          name, name.substring(0, space), open ? all.subList(0, all.size() - 1) : all, open);
    }

    boolean matches(String method, List<String> path) {
      if (!this.method.equals(method)
          || (open ? path.size() < segments.size() : path.size() != segments.size())) {
        return false;
      }
      for (int i = 0; i < segments.size(); i++) {
        if (!isVariable(segments.get(i)) && !segments.get(i).equals(path.get(i))) {
          return false;
        }
      }
      return true;
    }

    long variables() {
      return segments.stream().filter(Template::isVariable).count();
    }

    private static boolean isVariable(String segment) {
      return segment.equals("*") || (segment.startsWith("{") && segment.endsWith("}"));
    }
  }

  private static final Comparator<Template> MOST_SPECIFIC_FIRST =
      Comparator.comparing(Template::open)
          .thenComparingInt(template -> -template.segments.size())
          .thenComparingLong(Template::variables);

  private record Templates(BudgetPolicy source, List<Template> sorted) {}

  private volatile Templates templates = new Templates(BudgetPolicy.empty(), List.of());

  /**
   * Returns the name of a request's route. A HEAD request does the work of a GET, so it is one.
   *
   * @param mapping the pattern under which the request's servlet is mapped
   */
  String of(String sentMethod, String path, String mapping, BudgetPolicy policy) {
    String method = sentMethod.equals("HEAD") ? "GET" : sentMethod;
    List<String> segments = segmentsOf(path);
    for (Template template : templatesOf(policy)) {
      if (template.matches(method, segments)) {
        return template.name;
      }
    }
    return (METHODS.contains(method) ? method : "OTHER") + " " + asPath(mapping);
  }

  /** To a container, "/" is the servlet for all other paths and "" is the root. */
  private static String asPath(String pattern) {
    return pattern.equals("/") ? "/*" : pattern.startsWith("/") ? pattern : "/" + pattern;
  }

  @SuppressWarnings("ReferenceEquality") // An update makes a new instance, and equals is slow.
  private List<Template> templatesOf(BudgetPolicy policy) {
    Templates known = templates;
    if (known.source != policy) {
      List<Template> sorted =
          Stream.of(policy.hops(Section.ENTRIES).keySet(), policy.admission().keySet())
              .flatMap(Set::stream)
              .filter(name -> name.contains(" /"))
              .map(Template::of)
              .sorted(MOST_SPECIFIC_FIRST)
              .toList();
      known = new Templates(policy, sorted);
      templates = known;
    }
    return known.sorted;
  }

  private static List<String> segmentsOf(String path) {
    return Stream.of(path.split("/", -1)).filter(segment -> !segment.isEmpty()).toList();
  }
}
