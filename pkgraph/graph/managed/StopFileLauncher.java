import java.io.File;
import java.util.Arrays;

/**
 * Runs a main class, and shuts the JVM down cleanly once the file "stop" appears in the working directory.
 * Windows has no signal that runs the shutdown hooks of a process without a console.
 *
 * <p>The bundled runtime has no compiler. After a change, run: javac --release 17 StopFileLauncher.java
 */
public final class StopFileLauncher extends Thread {
    private static final long POLL_MILLISECONDS = 100;

    public static void main(String[] arguments) throws ReflectiveOperationException {
        Thread watcher = new StopFileLauncher();
        watcher.setDaemon(true);
        watcher.start();
        Object forwarded = Arrays.copyOfRange(arguments, 1, arguments.length);
        Class.forName(arguments[0]).getMethod("main", String[].class).invoke(null, forwarded);
    }

    @Override
    public void run() {
        try {
            while (!new File("stop").delete()) {
                sleep(POLL_MILLISECONDS);
            }
            System.exit(0);
        } catch (InterruptedException error) {
            interrupt();
        }
    }
}
