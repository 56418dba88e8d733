// SPDX-License-Identifier: GPL-2.0-or-later
// The template of Churn's classes.
public class Made000000 implements Runnable {
    static long work(long value, boolean isRare) {
        for (long round = 0; round < 200; round++) {
            value = value * 31 + (value >>> 7);
        }
        return isRare ? Long.reverse(value) : value; // Taking this late deoptimises the method.
    }

    public void run() {
        long value = 1;
        for (int call = 0; call < 20000; call++) {
            value = work(value, call == 15000);
        }
        Churn.sink = value;
    }
}
