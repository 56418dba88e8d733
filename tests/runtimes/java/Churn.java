// SPDX-License-Identifier: GPL-2.0-or-later
// Churn SECONDS ROUNDS: loads, runs, deoptimises and unloads classes that differ in nothing but
// their names, so that each takes the addresses of an earlier one. A thread named as the class runs
// it. There is a collection after every ROUNDS classes.
import java.nio.charset.StandardCharsets;

public class Churn extends ClassLoader {
    public static volatile long sink;

    Runnable make(String name, String template) throws Exception {
        byte[] code = template.replace("Made000000", name).getBytes(StandardCharsets.ISO_8859_1);
        return (Runnable) defineClass(name, code, 0, code.length).getConstructor().newInstance();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Churn.class.getResourceAsStream("Made000000.class").readAllBytes();
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int number = 100001; System.nanoTime() < end; number++) {
            Thread thread = new Thread(new Churn().make("Made" + number, template), "Made" + number);
            thread.start();
            thread.join();
            thread = null;
            if (number % Integer.parseInt(arguments[1]) == 0) {
                System.gc();
            }
        }
    }
}
