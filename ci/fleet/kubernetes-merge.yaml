# Merges what kubernetes-shards.yaml has left. It fails for a new finding or a missing shard.
apiVersion: batch/v1
kind: Job
metadata:
  name: dnnfuzz-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: dnnfuzz
          image: dnnfuzz:0.2.0
          command: [sh, -c]
          # It takes the link away, so that one run cannot be merged as two nights.
          args:
            - >-
              cd -P /results/unmerged && rm /results/unmerged && exec dnnfuzz merge shard-* --fail-on practical --out merged;
              echo "No shard has run since the last merge." >&2; exit 3
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: dnnfuzz-results
