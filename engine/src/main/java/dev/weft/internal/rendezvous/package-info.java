/**
 * How a job forms: reading a launcher's variables, finding the job's token, and the exchange of
 * identities and addresses that yields the first {@link dev.weft.internal.rendezvous.Membership}.
 * It may use the public API, {@code net}, {@code config}, {@code json}, {@code os} and {@code
 * text}.
 */
package dev.weft.internal.rendezvous;
