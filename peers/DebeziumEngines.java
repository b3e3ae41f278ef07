import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;

/**
 * Runs Debezium's embedded engines until the process is killed or one of them stops.
 *
 * <p>Each argument is the NAME of an engine, whose settings are in NAME.properties. For each
 * record, a line of NAME.records has the topic, a space, and the value as JSON.
 */
public final class DebeziumEngines {
  public static void main(String[] names) throws IOException {
    for (String name : names) {
      new Thread(createEngine(name), name).start();
    }
  }

  private static Runnable createEngine(String name) throws IOException {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(name + ".properties"))) {
      settings.load(file);
    }
    Writer output = Files.newBufferedWriter(Path.of(name + ".records"));
    return DebeziumEngine.create(Json.class)
        .using(settings)
        .notifying(
            (records, committer) -> {
              try {
                for (ChangeEvent<String, String> record : records) {
                  output.write(record.destination() + " " + record.value() + "\n");
                  committer.markProcessed(record);
                }
                output.flush();
              } catch (IOException error) {
                stop(name, "Cannot write the records.", error);
              }
              committer.markBatchFinished();
            })
        .using((success, message, error) -> stop(name, message, error))
        .build();
  }

  private static void stop(String name, String message, Throwable error) {
    System.err.println("The engine " + name + " stopped: " + message);
    if (error != null) {
      error.printStackTrace();
    }
    Runtime.getRuntime().halt(1);
  }
}
