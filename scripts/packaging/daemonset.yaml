# SPDX-License-Identifier: GPL-2.0-or-later
# Records every node, and pushes to a store. Put the image of "make image" in your registry, and
# set its name and the store's URL below. The secret has the keys "user" and "password".
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dcprof
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: dcprof}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dcprof}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      # The last push may take 30 s.
      terminationGracePeriodSeconds: 45
      containers:
        - name: dcprof
          image: registry.example/dcprof:latest
          args:
            - record
            - -a
            - --freq=99
            - --rotate=60s
            - --budget=2G
            - --label=host=$(NODE_NAME)
            - --push=clickhouses://clickhouse.example/dcprof
            - --output=/var/lib/dcprof
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # Where the container runtime's files are, for the names of pods.
            - name: DCPROF_HOST_ROOT
              value: /proc/1/root
            - name: DCPROF_STORE_USER
              valueFrom: {secretKeyRef: {name: dcprof-store, key: user}}
            - name: DCPROF_STORE_PASSWORD
              valueFrom: {secretKeyRef: {name: dcprof-store, key: password}}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            # The runtimes' default profile keeps a container from reading other processes.
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu.
              add: [BPF, PERFMON, IPC_LOCK, SYS_NICE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYS_PTRACE, SYSLOG]
          volumeMounts:
            - {name: spool, mountPath: /var/lib/dcprof}
            - {name: cache, mountPath: /var/cache/dcprof}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        # On the node, so that files which wait for the store outlive the pod.
        - name: spool
          hostPath: {path: /var/lib/dcprof, type: DirectoryOrCreate}
        - name: cache
          emptyDir: {}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
