// SPDX-License-Identifier: GPL-2.0-or-later
// Shop SECONDS: spends its time in three methods, and prints the share of each by its own clock.
package com.shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Random;
import java.util.zip.Deflater;

public class Shop {
    static final byte[] DATA = new byte[1 << 16];
    // Made once, or fresh pages would take a tenth of compress on some machines.
    static final byte[] PACKED = new byte[2 * DATA.length];
    static final Deflater DEFLATER = new Deflater();
    static volatile long sink;

    static long mix(long value) {
        for (long round = 0; round < 2000; round++) { // the loop of mix
            value = value * 6364136223846793005L + (value >>> 33);
        }
        return value;
    }

    static void validate() {
        for (int item = 0; item < 1000; item++) {
            sink = mix(sink + item); // the call of mix
        }
    }

    static int settle(int depth) {
        return depth < 2 ? depth : settle(depth - 1) + settle(depth - 2);
    }

    static void compress() {
        DEFLATER.reset();
        DEFLATER.setInput(DATA);
        DEFLATER.finish();
        sink = DEFLATER.deflate(PACKED);
    }

    public static void main(String[] arguments) throws InterruptedException {
        new Random(1).nextBytes(DATA);
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        String[] names = {"validate", "settle", "compress"};
        long[] spent = new long[3];
        long total = 0;
        double seconds = Double.parseDouble(arguments[0]);
        // Each turn may gain or lose a sample by chance, so turns are long.
        double calls = Math.min(20, 10 * seconds);
        System.err.println("ready");
        while (total < seconds * 1e9) {
            long start = clock.getCurrentThreadCpuTime();
            for (int call = 0; call < calls; call++) {
                validate();
            }
            long validated = clock.getCurrentThreadCpuTime();
            for (int call = 0; call < calls; call++) {
                sink = settle(28);
            }
            long settled = clock.getCurrentThreadCpuTime();
            for (int call = 0; call < calls; call++) {
                compress();
            }
            long end = clock.getCurrentThreadCpuTime();
            spent[0] += validated - start;
            spent[1] += settled - validated;
            spent[2] += end - settled;
            total += end - start;
        }
        for (int part = 0; part < 3; part++) {
            System.out.println("com.shop.Shop." + names[part] + " " + 100.0 * spent[part] / total);
        }
        // The samples that a recorder has yet to name are lost at the exit. On a loaded machine they are many.
        Thread.sleep(total > 1e9 ? 300 : 0);
    }
}
