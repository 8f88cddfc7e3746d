/**
 * The {@code check} command of a bundle. It finds what a machine has, runs the tests and
 * comparisons that apply within a time limit, and writes one report. It never loads a driver
 * itself: every step is a process of its own, so that a crash or a hang cannot cost the report.
 */
package dev.weft.bundle;
