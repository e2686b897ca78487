package io.deadlinebudget.internal.settings;

import io.deadlinebudget.policy.Admission;

/**
 * The admission that applies to a method.
 *
 * @param name the gRPC service or method that it was set for, or {@code *} for all the rest
 */
public record AdmissionRule(String name, Admission admission) {}
