# The image of `make dist`, for those who build with an engine. From the project's root:
#   docker build -f deploy/Dockerfile -t localhost/berth:0.1.0 .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /berth
COPY . .
RUN make dist

FROM scratch
COPY --from=build /berth/build/dist-work/image/ /
ENV PATH=/usr/local/bin:/usr/bin
ENTRYPOINT ["berth"]
