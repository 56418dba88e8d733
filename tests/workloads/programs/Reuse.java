// SPDX-License-Identifier: GPL-2.0-or-later
// Spends a second in Alpha.spin, unloads that class, and spends a second in Omega.spin, whose code
// takes the same place. jcmd writes the map after the first, and "before" or "after" the second.
// Prints its pid.
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;

public class Reuse {
    public static class Alpha {
        public static long spin(long rounds) {
            long x = 1;
            for (long i = 0; i < rounds; i++) x = x * 31 + (i ^ x >>> 7);
            return x;
        }
    }

    public static class Omega {
        public static long spin(long rounds) {
            long x = 2;
            for (long i = 0; i < rounds; i++) x = x * 31 + (i ^ x >>> 5);
            return x;
        }
    }

    static void writeMap() throws Exception {
        String pid = Long.toString(ProcessHandle.current().pid());
        new ProcessBuilder("jcmd", pid, "Compiler.perfmap").start().waitFor();
    }

    static void run(String name, long milliseconds, String map) throws Exception {
        URL here = Reuse.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {here}, null)) {
            Method spin = loader.loadClass(name).getMethod("spin", long.class);
            spin.invoke(null, 1L);
            if (map.equals("before")) writeMap();
            var clock = ManagementFactory.getThreadMXBean();
            long end = clock.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
            while (clock.getCurrentThreadCpuTime() < end) spin.invoke(null, 5_000_000L);
            if (map.equals("after")) writeMap();
        }
    }

    static void unload() throws Exception {
        for (int i = 0; i < 5; i++) {
            System.gc();
            Thread.sleep(100);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(ProcessHandle.current().pid());
        // The JVM makes its own stubs in the first run, and frees code only after the next run.
        run("Reuse$Alpha", 0, "after");
        unload();
        run("Reuse$Alpha", 1000, "after");
        unload();
        run("Reuse$Alpha", 0, "never");
        unload();
        run("Reuse$Omega", 1000, arguments[0]);
    }
}
