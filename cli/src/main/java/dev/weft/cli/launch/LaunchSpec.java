package dev.weft.cli.launch;

import java.util.List;

/**
 * What to launch on this host.
 *
 * @param command what each rank runs
 * @param ranks how many ranks to start
 * @param placement which ranks of the job they are
 * @param bind whether ranks get cores of their own, if there are enough
 * @param tagOutput whether each line of output starts with its rank
 * @param limits how many ranks may fail before the job does
 */
record LaunchSpec(
    List<String> command,
    int ranks,
    Placement placement,
    boolean bind,
    boolean tagOutput,
    FailureLimits limits) {}
