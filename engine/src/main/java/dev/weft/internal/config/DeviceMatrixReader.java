package dev.weft.internal.config;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Parses the three shapes of a device matrix file: rows, a list of hosts, or a whole hostfile. */
final class DeviceMatrixReader {
  private final JsonParser json;
  private final String source;

  private DeviceMatrixReader(JsonParser json, String source) {
    this.json = json;
    this.source = source;
  }

  static List<List<List<String>>> read(Path file, String source) {
    JsonFactory factory =
        JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_TRAILING_COMMA)
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();
    // From bytes, the parser finds the encoding and skips a byte order mark.
    try (InputStream bytes = Files.newInputStream(file);
        JsonParser json = factory.createParser(bytes)) {
      return new DeviceMatrixReader(json, source).document();
    } catch (JsonProcessingException e) {
      JsonLocation at = e.getLocation();
      String line = at == null ? "" : " at line " + at.getLineNr();
      throw new IllegalArgumentException(
          source + " is not valid JSON" + line + ": " + Printable.of(e.getOriginalMessage()), e);
    } catch (NoSuchFileException e) {
      throw new IllegalArgumentException(
          source + " does not exist; every host needs its own copy of the file", e);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          source + " cannot be read: " + Printable.of(e.toString()), e);
    }
  }

  private List<List<List<String>>> document() throws IOException {
    List<List<List<String>>> rows = List.of();
    JsonToken first = json.nextToken();
    if (first == JsonToken.START_ARRAY) {
      rows = rows();
    } else if (first == JsonToken.START_OBJECT && skipToList("hosts")) {
      rows = rows();
      skipRestOfObject();
    } else {
      throw wrong("it must be a list of rows, or a hostfile with a list of \"hosts\"");
    }
    if (json.nextToken() != null) {
      throw wrong("more text follows the matrix; remove it");
    }
    return rows;
  }

  private List<List<List<String>>> rows() throws IOException {
    List<List<List<String>>> rows = new ArrayList<>();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      int rank = rows.size();
      if (json.currentToken() == JsonToken.START_ARRAY) {
        rows.add(row(rank));
      } else if (json.currentToken() != JsonToken.START_OBJECT) {
        throw wrong("row " + rank + " is " + json.getText() + "; it must be a list of cells");
      } else if (skipToList("rdma")) {
        rows.add(row(rank));
        skipRestOfObject();
      } else {
        throw wrong("host " + rank + " has no \"rdma\" list; give it its row of the matrix");
      }
    }
    return rows;
  }

  private List<List<String>> row(int rank) throws IOException {
    List<List<String>> cells = new ArrayList<>();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      List<String> devices = new ArrayList<>();
      if (json.currentToken() == JsonToken.START_ARRAY) {
        while (json.nextToken() != JsonToken.END_ARRAY) {
          devices.add(name(rank, cells.size()));
        }
      } else if (json.currentToken() != JsonToken.VALUE_NULL) {
        devices.add(name(rank, cells.size()));
      }
      cells.add(List.copyOf(devices));
    }
    return List.copyOf(cells);
  }

  private String name(int rank, int peer) throws IOException {
    boolean text = json.currentToken() == JsonToken.VALUE_STRING;
    if (!text || json.getText().isBlank()) {
      throw wrong(
          DeviceMatrix.cell(rank, peer)
              + " holds "
              + (text ? "an empty name" : json.getText())
              + "; write null, a device's name in quotes, or a list of names");
    }
    return json.getText().strip();
  }

  /** Moves to the start of the current object's list of that name, if it has one. */
  private boolean skipToList(String key) throws IOException {
    while (json.nextToken() == JsonToken.FIELD_NAME) {
      boolean wanted = json.currentName().equals(key);
      if (json.nextToken() == JsonToken.START_ARRAY && wanted) {
        return true;
      }
      json.skipChildren();
    }
    return false;
  }

  private void skipRestOfObject() throws IOException {
    while (json.nextToken() != JsonToken.END_OBJECT) {
      json.skipChildren();
    }
  }

  private IllegalArgumentException wrong(String reason) {
    return new IllegalArgumentException(
        source
            + " is wrong at line "
            + json.currentTokenLocation().getLineNr()
            + ": "
            + Printable.of(reason));
  }
}
