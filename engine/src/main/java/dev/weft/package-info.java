/**
 * The API that trainers use: {@link dev.weft.Weft} joins a job, and {@link dev.weft.Group} runs its
 * collectives.
 */
package dev.weft;
