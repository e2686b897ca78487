package io.deadlinebudget.check.advice;

import io.deadlinebudget.check.advice.Trace.Span;
import io.deadlinebudget.policy.BudgetPolicy.Section;
import io.deadlinebudget.policy.BudgetPolicy.Step;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Learns from many requests which steps a handler takes, and in what order. One request cannot
 * tell: of two parallel calls, one may happen to end before the other starts. So a step comes
 * before another only if it does so nearly every time. Not thread-safe.
 */
final class CallOrder {
  static final int MAX_STEPS = 32;

  /** Less than all, because a cancelled call may report its end after the next has begun. */
  private static final double NEARLY_ALWAYS = 0.99;

  /** A step: the first, second or later use of a name within its scope. */
  private record Key(HopName name, int use) {}

  private static final class Node {
    final HopName name;
    final int index;
    final Map<Key, Node> children = new LinkedHashMap<>();

    /** By the other step's index: how often a request had both, and this one ended first. */
    final long[] together = new long[MAX_STEPS];

    final long[] endedBefore = new long[MAX_STEPS];

    Node(HopName name, int index) {
      this.name = name;
      this.index = index;
    }

    boolean precedes(Node other) {
      return together[other.index] > 0
          && endedBefore[other.index] >= NEARLY_ALWAYS * together[other.index];
    }
  }

  private final Map<Key, Node> top = new LinkedHashMap<>();
  private int nodes;
  boolean truncated;

  void add(Trace trace) {
    truncated |= trace.truncated;
    add(trace.root, top);
  }

  /** Returns the handler's steps, to be run one after another. */
  List<Step> steps() {
    return sequence(List.copyOf(top.values()));
  }

  private void add(Span parent, Map<Key, Node> known) {
    Map<HopName, Integer> uses = new HashMap<>();
    Map<Span, Node> present = new LinkedHashMap<>();
    for (Span span : parent.children) {
      HopName name = HopName.of(span.hop);
      Key key = new Key(name, uses.merge(name, 1, Integer::sum));
      if (!known.containsKey(key) && nodes < MAX_STEPS) {
        known.put(key, new Node(name, nodes++));
      }
      Node node = known.get(key);
      if (node == null) {
        truncated = true;
      } else {
        present.put(span, node);
        add(span, node.children);
      }
    }
    present.forEach(
        (span, node) ->
            present.forEach(
                (otherSpan, other) -> {
                  node.together[other.index]++;
                  node.endedBefore[other.index] += span.endEvent < otherSpan.startEvent ? 1 : 0;
                }));
  }

  /** Splits steps into stages that follow each other, and each stage into parallel lanes. */
  private static List<Step> sequence(List<Node> nodes) {
    if (nodes.size() <= 1) {
      return nodes.stream().map(CallOrder::step).toList();
    }
    List<List<Node>> lanes = lanes(nodes);
    if (lanes.size() > 1) {
      return List.of(Step.parallel(lanes.stream().map(CallOrder::lane).toList()));
    }
    List<Node> sorted = new ArrayList<>(nodes);
    sorted.sort(Comparator.comparingLong(node -> count(nodes, other -> other.precedes(node))));
    int cut = firstStageSize(sorted);
    List<Step> steps = new ArrayList<>(sequence(sorted.subList(0, cut)));
    steps.addAll(sequence(sorted.subList(cut, sorted.size())));
    return steps;
  }

  /** Groups the steps that are linked by any order. */
  private static List<List<Node>> lanes(List<Node> nodes) {
    List<List<Node>> lanes = new ArrayList<>();
    for (Node node : nodes) {
      List<List<Node>> linked =
          lanes.stream()
              .filter(
                  lane -> count(lane, other -> other.precedes(node) || node.precedes(other)) > 0)
              .toList();
      List<Node> joined = new ArrayList<>();
      linked.forEach(joined::addAll);
      joined.add(node);
      lanes.removeAll(linked);
      lanes.add(joined);
    }
    return lanes;
  }

  /**
   * Finds the fewest steps that all come before the rest. An order with no such cut is taken one
   * step at a time, which can only overstate its time.
   */
  private static int firstStageSize(List<Node> sorted) {
    for (int size = 1; size < sorted.size(); size++) {
      List<Node> rest = sorted.subList(size, sorted.size());
      if (sorted.subList(0, size).stream().allMatch(n -> rest.stream().allMatch(n::precedes))) {
        return size;
      }
    }
    return 1;
  }

  private static long count(List<Node> nodes, Predicate<Node> test) {
    return nodes.stream().filter(test).count();
  }

  private static Step lane(List<Node> nodes) {
    List<Step> steps = sequence(nodes);
    return steps.size() == 1 ? steps.get(0) : Step.sequence(steps);
  }

  private static Step step(Node node) {
    return node.name.section() == Section.OUTBOUND
        ? Step.call(node.name.name())
        : Step.scope(node.name.name(), sequence(List.copyOf(node.children.values())));
  }
}
