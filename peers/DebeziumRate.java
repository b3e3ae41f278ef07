import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;

/**
 * Measures how fast Debezium's embedded engine reads events that it neither formats nor stores.
 *
 * <p>The arguments are a file of settings and a number of events. The first fifth of the events
 * warm the JVM up, and the rest are timed.
 */
public final class DebeziumRate {
  private static long seen;
  private static long start;

  public static void main(String[] arguments) throws IOException {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    long events = Long.parseLong(arguments[1]);
    long warm = events / 5;
    DebeziumEngine.create(Connect.class)
        .using(settings)
        .notifying(
            event -> {
              if (++seen == warm) {
                start = System.nanoTime();
              } else if (seen == events) {
                double seconds = (System.nanoTime() - start) / 1e9;
                System.out.println("rate " + Math.round((events - warm) / seconds) + " a second");
              }
            })
        .build()
        .run();
  }
}
