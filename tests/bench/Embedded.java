import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;

/**
 * Debezium's embedded engine, run again and again in one JVM, so that it is warm.
 *
 * <p>Each line of input is PROPERTIES OUTPUT TOPIC_ENDING. The engine then writes its records to
 * OUTPUT, until one comes in such a topic. The line is answered with the milliseconds from when the
 * engine began to poll.
 */
final class Embedded implements DebeziumEngine.ConnectorCallback {
  private final CompletableFuture<Long> end = new CompletableFuture<>();
  private final Writer out;
  private final String lastTopic;
  private volatile long start;

  private Embedded(Writer out, String lastTopic) {
    this.out = out;
    this.lastTopic = lastTopic;
  }

  @Override
  public void pollingStarted() {
    start = System.nanoTime();
  }

  private void take(
      List<ChangeEvent<String, String>> records,
      DebeziumEngine.RecordCommitter<ChangeEvent<String, String>> committer)
      throws InterruptedException {
    boolean isLast = false;
    try {
      for (ChangeEvent<String, String> record : records) {
        out.append(record.value()).append('\n');
        committer.markProcessed(record);
        isLast |= record.destination().endsWith(lastTopic);
      }
      out.flush();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    committer.markBatchFinished();
    if (isLast) {
      end.complete(System.nanoTime());
    }
  }

  private long drain(Properties properties) throws IOException, InterruptedException {
    DebeziumEngine<ChangeEvent<String, String>> engine =
        DebeziumEngine.create(Json.class)
            .using(properties)
            .using(this)
            .using(
                (DebeziumEngine.CompletionCallback)
                    (success, message, cause) ->
                        end.completeExceptionally(new IOException(message, cause)))
            .notifying(this::take)
            .build();
    Thread thread = new Thread(engine);
    thread.start();
    long milliseconds = (end.join() - start) / 1_000_000;
    engine.close();
    thread.join();
    return milliseconds;
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    BufferedReader orders =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String order = orders.readLine(); order != null; order = orders.readLine()) {
      String[] words = order.split(" ");
      Properties properties = new Properties();
      try (Reader in = Files.newBufferedReader(Path.of(words[0]));
          Writer out = Files.newBufferedWriter(Path.of(words[1]))) {
        properties.load(in);
        System.out.println(new Embedded(out, words[2]).drain(properties));
      }
    }
  }
}
