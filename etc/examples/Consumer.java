import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * Usage: java Consumer.java GROUP_DIR
 *
 * <p>Handles each event of a consumer group, and then commits it. Exits with 0 only at the group's
 * {@code until}; after an error, such as ESHUTDOWN when the daemon stops, run it again.
 */
final class Consumer {
    // System.out would hide a failed write.
    private static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);

    public static void main(String[] arguments) {
        if (arguments.length != 1) {
            System.err.println("usage: java Consumer.java GROUP_DIR");
            System.exit(1);
        }
        try {
            consume(arguments[0]);
        } catch (IOException error) {
            System.err.println("consumer: " + error.getMessage());
            System.exit(1);
        }
    }

    /** Your work goes here. After a crash it may get its last event again. */
    private static void handle(String line) throws IOException {
        OUT.write((line + "\n").getBytes(UTF_8));
    }

    private static void consume(String group) throws IOException {
        try (InputStream events = new BufferedInputStream(new FileInputStream(group + "/events"));
                OutputStream commit = new FileOutputStream(group + "/commit")) {
            for (String line; (line = wholeLine(events)) != null; ) {
                handle(line);
                // The offset is the first field. In a snapshot it is null, which commits nothing.
                String offset = line.substring(line.indexOf(':') + 1, line.indexOf(','));
                commit.write((offset + "\n").getBytes(UTF_8));
            }
        }
    }

    /** Returns null at the end. Unlike readLine, it never returns a line that lacks its newline. */
    private static String wholeLine(InputStream events) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next; (next = events.read()) != '\n'; line.write(next)) {
            if (next < 0) {
                return null;
            }
        }
        return line.toString(UTF_8);
    }
}
