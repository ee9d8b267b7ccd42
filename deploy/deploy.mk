# Targets for clusters. The README in each folder of deploy/ explains them.
IMAGE = crawlmill-flink:local
EXTRAS = s3,gcp
COMPOSE = IMAGE="$(IMAGE)" docker compose --file deploy/flink/compose.yaml
BUILD_IMAGE = docker build --file deploy/Dockerfile --tag "$(IMAGE)" \
	--build-arg IMAGE="$(IMAGE)" --build-arg EXTRAS="$(EXTRAS)" \
	--build-arg PYTHON_VERSION="$$($(BIN)/python -c 'import sys; print(*sys.version_info[:2], sep=".")')"
NEED_IMAGE = $(if $(findstring /,$(IMAGE)),,$(error name an image in a registry: IMAGE=REGISTRY/NAME:TAG))

.PHONY: flink-jar flink-image flink-up flink-down flink-kubernetes dataflow-image dataflow-template \
	trainer-image worker flink-hosts slurm-check

flink-jar: build/flink-job-server.jar

build/flink-job-server.jar: deploy/flink/pom.xml
	mvn --quiet --batch-mode --file $< package
	mv build/maven/flink-job-server.jar $@

build/flink/pyflink: | setup
	$(BIN)/uv pip install --quiet --python .venv --target build/flink --no-deps \
		apache-flink==1.20.3 apache-flink-libraries==1.20.3

# An environment with the wheel alone, as the Dockerfile installs it.
worker: setup
	rm -rf build/worker
	$(BIN)/uv venv --quiet --python .venv build/worker
	$(BIN)/uv build --quiet --wheel --python .venv --build-constraint constraints.txt \
		--out-dir build/worker/wheels
	$(BIN)/uv pip install --quiet --compile-bytecode --python build/worker --constraint constraints.txt \
		"$$(echo build/worker/wheels/*.whl)[s3]"

flink-hosts: flink-jar build/flink/pyflink worker
	PATH="$$PATH:$$PWD/build/minio/bin" \
		$(BIN)/python -m benchmarks.resilience_flink build/flink/pyflink build/worker

slurm-check: flink-jar build/flink/pyflink worker
	$(BIN)/python -m benchmarks.slurm build/flink/pyflink build/worker

flink-image: setup
	$(BUILD_IMAGE) --target flink .

flink-up: flink-image
	$(COMPOSE) up --detach

flink-down:
	$(COMPOSE) down

flink-kubernetes:
	$(NEED_IMAGE)
	$(MAKE) flink-image
	docker push "$(IMAGE)"
	sed 's|crawlmill-flink:local|$(IMAGE)|' deploy/flink/kubernetes.yaml | kubectl apply --filename -

dataflow-image: setup
	$(NEED_IMAGE)
	$(BUILD_IMAGE) --platform linux/amd64 --target dataflow .
	docker push "$(IMAGE)"

trainer-image: EXTRAS = train
trainer-image: setup
	$(NEED_IMAGE)
	$(BUILD_IMAGE) --platform linux/amd64 --target trainer .
	docker push "$(IMAGE)"

dataflow-template:
	$(if $(TEMPLATE),,$(error name the template's file: TEMPLATE=gs://BUCKET/crawlmill.json))
	$(MAKE) dataflow-image
	gcloud dataflow flex-template build "$(TEMPLATE)" --image "$(IMAGE)" --sdk-language PYTHON \
		--metadata-file deploy/dataflow/metadata.json
