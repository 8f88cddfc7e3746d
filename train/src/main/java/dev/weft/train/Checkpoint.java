package dev.weft.train;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A checkpoint that has been loaded.
 *
 * @param step the step that was passed to {@link Checkpoints#save}
 * @param folder the folder with its files
 * @param metadata the texts that were saved with it
 * @param damaged for each later checkpoint that was passed over, its name and what is wrong with it
 */
public record Checkpoint(
    long step, Path folder, Map<String, String> metadata, List<String> damaged) {}
