/**
 * Lets an observer, such as {@code weft status}, look at a running job. It holds both sides: the
 * server in each rank, and the client that finds a job and asks its ranks. It may use the public
 * API, {@code recorder}, {@code control}, {@code rendezvous}, {@code net}, {@code config}, {@code
 * os}, {@code io} and {@code text}.
 */
package dev.weft.internal.status;
