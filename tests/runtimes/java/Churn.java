// SPDX-License-Identifier: GPL-2.0-or-later
// Churn SECONDS ROUNDS: loads, runs, deoptimises and unloads classes that differ in nothing but
// their names, so that each takes the addresses of an earlier one. A thread named as the class runs
// it. There is a collection after every ROUNDS classes.
//
// As its own agent it unloads nothing, and frees methods by redefining each class that has run.
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;

public class Churn extends ClassLoader {
    public static volatile long sink;
    static Instrumentation agent;

    public static void premain(String options, Instrumentation instrumentation) {
        agent = instrumentation;
    }

    static void run(Churn loader, String name, String template) throws Exception {
        byte[] code = template.replace("Made000000", name).getBytes(StandardCharsets.ISO_8859_1);
        Class<?> made = loader.defineClass(name, code, 0, code.length);
        Thread thread = new Thread((Runnable) made.getConstructor().newInstance(), name);
        thread.start();
        thread.join();
        if (agent != null) {
            agent.redefineClasses(new ClassDefinition(made, code));
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Churn.class.getResourceAsStream("Made000000.class").readAllBytes();
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        Churn only = new Churn();
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int number = 100001; System.nanoTime() < end; number++) {
            run(agent != null ? only : new Churn(), "Made" + number, template);
            if (number % Integer.parseInt(arguments[1]) == 0) {
                System.gc();
            }
        }
    }
}
