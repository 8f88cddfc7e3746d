/**
 * The implementation of {@code Group}: joining a job, assembling calls, ordering them in queues,
 * choosing a back end for each, and splitting, shrinking and closing groups.
 *
 * <p>This is the top of the engine. It may use any internal package below it, and of {@code device}
 * only the back end. Nothing that it uses may use it.
 */
package dev.weft.internal.group;
