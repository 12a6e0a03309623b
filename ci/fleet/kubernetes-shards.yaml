# A campaign as an indexed Job, on Kubernetes 1.29 or later. Change the image (one with cuDNN and the
# dnnfuzz package) and the claim (ReadWriteMany, with file locks). Once the Job has ended, apply
# kubernetes-merge.yaml. Delete both Jobs before the next night: each new Job is a new run.
apiVersion: batch/v1
kind: Job
metadata:
  name: dnnfuzz-shards
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A pod that is evicted or loses its GPU is replaced, and goes on from its last commit.
  backoffLimitPerIndex: 3
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Bad usage and a fault in dnnfuzz do not go away with another try.
      - action: FailIndex
        onExitCodes:
          containerName: dnnfuzz
          operator: In
          values: [2, 4]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: dnnfuzz
          image: dnnfuzz:0.2.0
          command: [sh, -c]
          # The seed comes from the Job's id, so a replaced pod resumes and a new Job does not. The 8 is
          # `completions`. A finding is no reason for another try: the merge gives the verdict.
          args:
            - >-
              mkdir -p "/results/$JOB" && ln -sfn "$JOB" /results/unmerged &&
              exec dnnfuzz run --resume --tier=execute --time=1h --sizes=practical --fail-on=never
              --seed="$(echo "$JOB" | cksum | cut -d ' ' -f 1)" --shard="$INDEX/8" --out="/results/$JOB/shard-$INDEX"
          env:
            - name: JOB
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            limits:
              nvidia.com/gpu: "1"
              cpu: "2"
              memory: 16Gi
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: dnnfuzz-results
