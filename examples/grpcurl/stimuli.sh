#!/bin/sh
# Call stimgen from a shell: sh stimuli.sh [HOST:PORT]
# The server describes itself by reflection, so no .proto file is needed.
set -eu
address=${1:-127.0.0.1:50051}

call() {
    grpcurl -plaintext -emit-defaults -d "$2" "$address" "natstim.v1.StimgenService/$1"
}

call ListCorpora '{}'
call Fit '{"model": "ica", "patch_size": 5}'
# In JSON, "textures" is base64.
call Generate '{"model": "ica", "patch_size": 5, "seed": 1}'
call GenerateMany '{"requests": [{"model": "ica", "patch_size": 5, "seed": 1}], "count": 3}'
