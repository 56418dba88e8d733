// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads that take two locks in opposite orders.
import java.util.concurrent.CountDownLatch;

public class Deadlock {
    static final CountDownLatch BOTH = new CountDownLatch(2);

    static void transfer(Object from, Object to) {
        synchronized (from) {
            BOTH.countDown();
            while (BOTH.getCount() > 0) {
                Thread.yield();
            }
            synchronized (to) {
                System.exit(1);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Object savings = new Object();
        Object current = new Object();
        Thread payer = new Thread(() -> transfer(savings, current), "payer");
        Thread payee = new Thread(() -> transfer(current, savings), "payee");
        payer.start();
        payee.start();
        while (payer.getState() != Thread.State.BLOCKED || payee.getState() != Thread.State.BLOCKED) {
            Thread.sleep(10);
        }
        System.err.println("ready");
    }
}
