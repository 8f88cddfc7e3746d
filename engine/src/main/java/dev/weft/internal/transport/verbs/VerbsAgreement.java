package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.DeviceMatrix;
import org.jspecify.annotations.Nullable;

/**
 * What all the members of a job have agreed on.
 *
 * @param reliable whether the job uses the RC profile, and not UC
 * @param bulk whether large messages have queue pairs of their own, or go through 4 KiB frames
 * @param prefersRing whether groups talk to their ring neighbours only
 * @param matrix the direct cables, or null on a switch
 * @param switchedCables how many devices each member uses on a switch
 */
public record VerbsAgreement(
    boolean reliable,
    boolean bulk,
    boolean prefersRing,
    @Nullable DeviceMatrix matrix,
    int switchedCables) {}
