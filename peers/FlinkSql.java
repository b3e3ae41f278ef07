import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs a file of Flink SQL statements in a cluster within this process, on loopback. */
public final class FlinkSql {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> settings =
        Map.of(
            "parallelism.default", String.valueOf(Runtime.getRuntime().availableProcessors()),
            "execution.checkpointing.interval", "5s",
            "execution.checkpointing.dir", Path.of("checkpoints").toUri().toString(),
            "restart-strategy.type", "none",
            "rest.bind-address", "127.0.0.1",
            "jobmanager.bind-host", "127.0.0.1",
            "taskmanager.bind-host", "127.0.0.1");
    TableEnvironment flink = TableEnvironment.create(Configuration.fromMap(settings));
    for (String statement : Files.readString(Path.of(arguments[0])).strip().split(";")) {
      flink.executeSql(statement).await();
    }
  }
}
