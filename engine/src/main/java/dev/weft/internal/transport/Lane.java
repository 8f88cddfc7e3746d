package dev.weft.internal.transport;

/**
 * One independent stream of traffic between the members of a group. An unread message on one lane
 * never blocks another lane.
 *
 * @param id the same on every member, and never used again in the job
 * @param members the size of the group, by which a transport may budget each link's memory
 */
public record Lane(long id, int members) {}
