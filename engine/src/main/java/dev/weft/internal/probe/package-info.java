/**
 * Takes the measurements that only the engine can take, for {@code weft doctor} to judge: what this
 * host offers to the engine, and how fast each link of a job is. This package may use any other
 * package of the engine, and none of them uses it.
 */
package dev.weft.internal.probe;
