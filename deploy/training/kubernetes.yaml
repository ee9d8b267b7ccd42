# Four nodes of eight GPUs. README.md says what to change.
apiVersion: v1
kind: Service
metadata:
  name: pretrain
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: crawlmill-pretrain}
---
# torch's rendezvous has no authentication, so only the job's own pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pretrain
spec:
  podSelector:
    matchLabels: {app: crawlmill-pretrain}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: crawlmill-pretrain}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 40 # when one node is lost, all pods start again and resume
  podReplacementPolicy: Failed
  template:
    metadata:
      labels: {app: crawlmill-pretrain}
    spec:
      subdomain: pretrain
      restartPolicy: Never
      terminationGracePeriodSeconds: 300
      containers:
        - name: trainer
          image: crawlmill-trainer:local
          command:
            - torchrun
            - --nnodes=4
            - --nproc-per-node=8
            - --node-rank=$(NODE_RANK)
            - --master-addr=pretrain-0.pretrain
            - --master-port=29500
            - --module
            - trainer
            - pretrain
            - --config=1b
            - --data=/shared/corpus
            - --out=/shared/runs/1b
            - --set=runtime.device=cuda
          env:
            - name: NODE_RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - {name: TORCH_ELASTIC_SHUTDOWN_TIMEOUT, value: "280"}
          securityContext:
            capabilities: {add: [IPC_LOCK]} # InfiniBand pins memory
          resources:
            limits: {nvidia.com/gpu: "8"} # for InfiniBand, add your cluster's RDMA resource
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: memory, mountPath: /dev/shm}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: crawlmill-shared}
        - name: memory
          emptyDir: {medium: Memory}
