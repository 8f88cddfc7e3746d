/**
 * How a newcomer finds a running job and waits there, and how members are found and keep it
 * waiting. It also keeps the evidence that an earlier job has ended. It admits nobody: {@code
 * group} forms the next epoch, and {@code shrink} agrees on it. It may use the public API, {@code
 * control}, {@code rendezvous}, {@code net}, {@code config}, {@code io}, {@code os} and {@code
 * text}.
 */
package dev.weft.internal.admission;
