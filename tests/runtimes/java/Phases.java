// SPDX-License-Identifier: GPL-2.0-or-later
// Runs javac with these arguments, and says by the thread's own clock how its phases share the time.
import com.sun.source.util.JavacTask;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;

public class Phases {
    static long now() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void parse(JavacTask task) throws Exception {
        task.parse();
    }

    static void analyze(JavacTask task) throws Exception {
        task.analyze();
    }

    static void generate(JavacTask task) throws Exception {
        task.generate();
    }

    public static void main(String[] arguments) throws Exception {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = Arrays.stream(arguments).filter(word -> word.endsWith(".java")).collect(Collectors.toList());
        var options = Arrays.stream(arguments).filter(word -> !word.endsWith(".java")).collect(Collectors.toList());
        var sources = compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromStrings(files);
        var task = (JavacTask) compiler.getTask(null, null, null, options, null, sources);
        long begun = now();
        parse(task);
        long parsed = now();
        analyze(task);
        long analyzed = now();
        generate(task);
        long ended = now();
        double percent = (ended - begun) / 100.0;
        System.out.println("Phases.parse " + (parsed - begun) / percent);
        System.out.println("Phases.analyze " + (analyzed - parsed) / percent);
        System.out.println("Phases.generate " + (ended - analyzed) / percent);
    }
}
