# From the top of the checkout: docker build --file deploy/Dockerfile --tag scheduler-admin .
FROM python:3.13-slim
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 SCHEDULER_DATA_DIR=/var/lib/scheduler-admin

# The libraries first, so that a change of code keeps their layer.
COPY requirements.txt /src/
RUN pip install --requirement /src/requirements.txt
COPY . /src/
RUN pip install --no-deps /src

RUN useradd --system --uid 990 --create-home --home-dir /app scheduler \
    && install --directory --owner scheduler --mode 700 "$SCHEDULER_DATA_DIR"
USER scheduler
# Mount or copy scheduled.py, or the modules that SCHEDULER_MODULES names, here.
WORKDIR /app
VOLUME /var/lib/scheduler-admin
EXPOSE 8000
ENTRYPOINT ["scheduler-admin"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
