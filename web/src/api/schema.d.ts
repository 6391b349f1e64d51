// Generated from the server's OpenAPI document by `npm run generate`.
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Attempt: {
            result: components["schemas"]["Result"];
            change: string;
            outcome: "defaults" | "kept" | "no gain" | "wrong" | "failed" | "unavailable" | "disturbed";
            counts: boolean;
        };
        AudioClassification: {
            sampling_rate: number;
            shortest: number;
            longest: number;
            name: "audio-classification";
            output: string;
            activation: "softmax" | "sigmoid" | "none";
        };
        BackendSupport: {
            verdict: "ok" | "doubtful" | "fails";
            reasons: string[];
        };
        BenchmarkResults: {
            models: components["schemas"]["ModelResults"][];
            experiments: components["schemas"]["ExperimentResults"][];
        };
        Blocking: {
            first_ms: number;
            steady_ms: number[];
        };
        Breakdown: {
            method: string;
            places: components["schemas"]["Places"];
            total_ms: number;
            step_ms: number[];
            layers: components["schemas"]["Share"][];
            kernels: components["schemas"]["Share"][];
            gpu_calls: number;
            cpu_calls: number;
            peak_bytes: number;
            uploads: components["schemas"]["Traffic"];
            readbacks: components["schemas"]["Traffic"];
        };
        BrowserScore: {
            output: string;
            metric: "accuracy" | "mean_error";
            samples: number;
            value: number;
        };
        Caution: {
            code: "spread" | "drift" | "clock" | "unsettled" | "leak" | "throttling" | "precision" | "no_shaders" | "no_profile" | "cut_short" | "near_ties";
            message: string;
        };
        Cell: {
            run: string;
            bundle: string;
            backend: "webgpu" | "webgl" | "wasm" | "cpu";
            runtime: "tfjs" | "tensorlap";
            backend_name: string;
            verdict: "ok" | "wrong" | "disturbed" | "failed" | "unavailable";
            software: boolean;
            started_at: string;
            first: components["schemas"]["Estimate"] | null;
            first_cache: ("cold" | "warm" | "unknown") | null;
            cold_first: components["schemas"]["Estimate"] | null;
            steady: components["schemas"]["Estimate"] | null;
            gpu_bytes: number | null;
        };
        Change: {
            subject: string;
            metric: "first" | "repeat" | "steady" | "first_token" | "prompt" | "token" | "sound";
            base_ms: number;
            new_ms: number;
            ratio: components["schemas"]["Estimate"];
            finding: "slower" | "slightly_slower" | "faster" | "same" | "unclear";
            words: string;
        };
        Check: {
            when: "first" | "last" | "answer";
            output: string;
            error: number | null;
            problem: string | null;
            tolerance: number;
            against: "python" | "quantised" | "cpu" | "javascript";
            loss: number | null;
            left_out: components["schemas"]["LeftOut"] | null;
            proves_nothing: boolean;
        };
        Classification: {
            name: "classification" | "image-classification" | "text-classification";
            output: string;
            activation: "softmax" | "sigmoid" | "none";
        };
        ColumnRules: {
            categories: string[] | number[];
            takes_others: boolean;
            may_be_missing: boolean;
        };
        Comparison: {
            verdict: string;
            changes: components["schemas"]["Change"][];
            warnings: string[];
            broken: string[];
        };
        Conversion: {
            id: string;
            created_at: string;
            state: "queued" | "running" | "done" | "failed" | "cancelled";
            demo: ("shapes" | "mobilenet_v2" | "transformer") | null;
            request: components["schemas"]["ConversionRequest"];
            attempts: number;
            message: string | null;
            bundle: string | null;
        };
        ConversionList: {
            conversions: components["schemas"]["Conversion"][];
        };
        ConversionRequest: {
            filename: string;
            name: string | null;
            signature: string | null;
            shape: string[];
            quantize: ("int8" | "int4" | "float16" | "uint8" | "uint16") | null;
            max_error: number | null;
            intermediates: boolean;
            image_range: string | null;
            task: ("text-classification" | "zero-shot-classification" | "feature-extraction" | "token-classification" | "question-answering" | "fill-mask" | "image-classification" | "object-detection" | "image-segmentation" | "depth-estimation" | "tabular" | "text-generation" | "text2text" | "automatic-speech-recognition" | "audio-classification" | "none") | null;
            task_output: string | null;
            activation: ("softmax" | "sigmoid" | "none") | null;
        };
        CtcLayout: {
            kind: "ctc";
            spellings: string[];
        };
        Decoding: {
            vocabulary: number;
            context: number;
            start_tokens: number[];
            end_tokens: number[];
            max_new_tokens: number;
            max_length: number | null;
            min_new_tokens: number;
            samples: boolean;
            temperature: number;
            top_k: number;
            top_p: number;
            min_p: number;
            repetition_penalty: number;
            no_repeat_ngram_size: number;
            suppress_tokens: number[];
            begin_suppress_tokens: number[];
            first_token: number | null;
            last_token: number | null;
            stop_strings: string[];
            tidies_spaces: boolean;
        };
        Demo: {
            name: "shapes" | "mobilenet_v2" | "transformer";
            description: string;
            trained: boolean;
            state: "absent" | "preparing" | "ready" | "failed";
            message: string | null;
        };
        DepthEstimation: {
            name: "depth-estimation";
            output: string;
            filter: "bilinear" | "bicubic";
            extent: "picture" | "input";
        };
        Description: {
            name: string;
            layout: "graph" | "layers";
            task: (components["schemas"]["Classification"] | components["schemas"]["ZeroShotClassification"] | components["schemas"]["Tabular"] | components["schemas"]["FeatureExtraction"] | components["schemas"]["TokenClassification"] | components["schemas"]["QuestionAnswering"] | components["schemas"]["FillMask"] | components["schemas"]["ObjectDetection"] | components["schemas"]["ImageSegmentation"] | components["schemas"]["DepthEstimation"] | components["schemas"]["TextGeneration"] | components["schemas"]["SpeechRecognition"] | components["schemas"]["AudioClassification"]) | null;
            inputs: components["schemas"]["Port"][];
            outputs: components["schemas"]["Port"][];
            image: components["schemas"]["ImagePreprocessing"] | null;
            columns: {
                [key: string]: string[];
            };
            text: components["schemas"]["TextPreprocessing"][];
            state: string[];
            outdated: string | null;
            recipe: components["schemas"]["Recipe"] | null;
            tfjs: ("webgpu" | "webgl" | "wasm" | "cpu")[];
        };
        Device: {
            browser: string;
            browser_version: string;
            os: string;
            model: string | null;
            cores: number | null;
            gpu: string | null;
            software: boolean;
            headless: boolean;
            tag: string | null;
        };
        Devices: {
            environments: components["schemas"]["Environment"][];
        };
        Divergence: {
            against: "python" | "cpu";
            first: components["schemas"]["DivergentNode"] | null;
            tie: components["schemas"]["DivergentNode"] | null;
            failure: string | null;
        };
        DivergentNode: {
            node: string;
            layer: string;
            op: string;
            inputs: number[][];
            shape: number[];
            error: number | null;
            problem: string | null;
        };
        EncodingRow: {
            bundle: string;
            encoding: string;
            download_bytes: number;
            mobile_ms: number;
            loss: string;
            keeps_answers: boolean;
            is_wrong: boolean;
            backend: string | null;
            memory_bytes: number | null;
            first_ms: number | null;
            steady_ms: number | null;
        };
        Environment: {
            id: string;
            device_name: string;
            label: string | null;
            recipe: string[];
            cells: components["schemas"]["Cell"][];
        };
        ErrorBody: {
            error: components["schemas"]["ErrorDetail"];
        };
        ErrorDetail: {
            code: string;
            message: string;
        };
        Estimate: {
            value: number;
            low: number | null;
            high: number | null;
        };
        ExperimentResults: {
            experiment: components["schemas"]["LabExperiment"];
            runs: components["schemas"]["Result"][];
        };
        FeatureExtraction: {
            name: "feature-extraction";
            output: string;
            prompt: string;
        };
        FillMask: {
            name: "fill-mask";
            output: string;
            mask_token: string;
            mask_id: number;
        };
        FinishedTuning: {
            model: components["schemas"]["Model"];
            asked: components["schemas"]["ListedTuning"];
            attempts: components["schemas"]["Attempt"][];
            outcome: components["schemas"]["Outcome"];
        };
        Health: {
            status: "ok";
        };
        ImagePreprocessing: {
            input: string;
            height: number | null;
            width: number | null;
            resize: ("stretch" | "crop" | "pad" | "letterbox") | "processor";
            channels: "rgb" | "bgr" | "grey";
            channels_first: boolean;
            range: string;
            scale: number[];
            offset: number[];
            sizing: components["schemas"]["ImageSizing"] | null;
            filter: "nearest" | "bilinear" | "bicubic" | "lanczos";
            resampler: "pillow" | "torchvision" | "opencv";
            fill: number[];
            transparency: "white" | "ignored";
            mask: string | null;
        };
        ImageSegmentation: {
            name: "image-segmentation";
            output: string;
            channels_first: boolean;
            threshold: number | null;
            extent: "picture" | "input";
        };
        ImageSizing: {
            rule: "stretch" | "shortest" | "inside" | "cover" | "closest" | "keep";
            height: number;
            width: number;
            longest: number | null;
            multiple: number;
            rounding: "down" | "nearest";
            anchor: "centre" | "corner";
            crop_rounding: "down" | "nearest";
            pad_multiple: number;
        };
        Insight: {
            text: string;
            next_step: string;
        };
        KernelStep: {
            node: string;
            layer: string;
            kernel: string;
            calls: number;
            place: "gpu" | "cpu" | "none";
            inputs: number[][];
            outputs: number[][];
            output_bytes: number;
            live_bytes: number;
            cpu_ms: number[];
            gpu_ms: number[];
        };
        KeyList: {
            keys: components["schemas"]["ReportKey"][];
        };
        KeyRequest: {
            model: components["schemas"]["Model"];
            origins: string[];
        };
        LabCase: {
            experiment: string;
            variant: string;
            size: number;
        };
        LabExperiment: {
            id: string;
            name: string;
            tolerance: number;
        };
        LeftOut: {
            values: number;
            total: number;
            void_samples: number[];
        };
        ListedTuning: {
            id: string;
            goal: "first" | "steady" | "memory";
            backends: ("webgpu" | "webgl" | "wasm" | "cpu")[];
            runtimes: ("tfjs" | "tensorlap")[];
            budget_seconds: number;
            started_at: string | null;
            device_name: string | null;
            label: string | null;
        };
        Manifest: {
            format: 1 | 2 | 3 | 4;
            name: string;
            description: string | null;
            layout: "graph" | "layers";
            engine: ("tensorlap" | "tensorflowjs") | null;
            task: (components["schemas"]["Classification"] | components["schemas"]["ZeroShotClassification"] | components["schemas"]["Tabular"] | components["schemas"]["FeatureExtraction"] | components["schemas"]["TokenClassification"] | components["schemas"]["QuestionAnswering"] | components["schemas"]["FillMask"] | components["schemas"]["ObjectDetection"] | components["schemas"]["ImageSegmentation"] | components["schemas"]["DepthEstimation"] | components["schemas"]["TextGeneration"] | components["schemas"]["SpeechRecognition"] | components["schemas"]["AudioClassification"]) | null;
            labels: string[] | null;
            image: components["schemas"]["ImagePreprocessing"] | null;
            columns: {
                [key: string]: string[];
            };
            text: components["schemas"]["TextPreprocessing"][];
            inputs: components["schemas"]["Port"][];
            outputs: components["schemas"]["Port"][];
            weight_bytes: number;
            original_id: string | null;
            reference: components["schemas"]["Reference"];
            public_reference: components["schemas"]["Reference"] | null;
            quantisation: components["schemas"]["Quantisation"] | null;
            score: components["schemas"]["Score"] | null;
            native: components["schemas"]["NativeTime"] | null;
            backends: {
                [key: string]: components["schemas"]["BackendSupport"];
            };
            warnings: string[];
            versions: {
                [key: string]: string;
            };
            layers: string[] | null;
            parts: components["schemas"]["Part"][];
            readonly is_for_own_runtime_alone: boolean;
        };
        Measured: {
            verdict: "disturbed" | "ok" | "wrong";
            engine: components["schemas"]["StartedBackend"];
            trials: components["schemas"]["Trial"][];
            cut_short: string | null;
            blocking: components["schemas"]["Blocking"] | null;
            sustained: components["schemas"]["Stretch"][] | null;
            profile: components["schemas"]["Profile"] | null;
            profile_failure: string | null;
            divergence: components["schemas"]["Divergence"] | null;
            sweep: components["schemas"]["Sweep"] | null;
            stages: components["schemas"]["Stages"] | null;
            score: components["schemas"]["BrowserScore"] | null;
            exhibit: number[] | null;
        };
        Model: {
            id: string;
            added_at: string;
            demo: string | null;
            download_bytes: number;
            gzip_bytes: number;
            manifest: components["schemas"]["Manifest"];
            runnable: boolean;
            readonly name: string;
            readonly native_ms: number | null;
            readonly photos: string | null;
            readonly making: string;
            readonly mobile_ms: number;
            readonly mobile_connection: string;
        };
        ModelList: {
            models: components["schemas"]["Model"][];
        };
        ModelResults: {
            model: components["schemas"]["Model"];
            headline: string;
            findings: components["schemas"]["Insight"][];
            crossover: string | null;
            handover: string[];
            runs: components["schemas"]["Result"][];
        };
        NativeTime: {
            framework: string;
            device: "cpu" | "cuda";
            device_name: string;
            samples_ms: number[];
        };
        ObjectDetection: {
            name: "object-detection";
            output: string;
            layout: components["schemas"]["QueryDetection"] | components["schemas"]["YoloDetection"];
            extent: "picture" | "input";
        };
        Outcome: {
            headline: string;
            notes: string[];
            confirmation: components["schemas"]["Result"][];
            winner: components["schemas"]["Winner"] | null;
        };
        Overview: {
            versions: components["schemas"]["Model"][];
            environments: components["schemas"]["Environment"][];
        };
        Pace: {
            first_token_ms: number | null;
            prompt_ms: number | null;
            token_ms: number | null;
            sound_ms: number | null;
        };
        PaceSummary: {
            first_token: components["schemas"]["Estimate"] | null;
            prompt_rate: number | null;
            answer_rate: number | null;
            real_time_factor: number | null;
        };
        Part: {
            folder: string;
            inputs: components["schemas"]["Port"][];
            outputs: components["schemas"]["Port"][];
        };
        Phases: {
            backend_ms: number;
            download_ms: number;
            load_ms: number;
            first_ms: number;
            warmup_ms: number;
        };
        Places: {
            gpu: string;
            cpu: string;
            none: string;
        };
        Port: {
            name: string;
            dtype: "float32" | "int32" | "bool" | "string";
            shape: (number | null)[] | null;
        };
        Profile: {
            timer: "gpu" | "wait" | "cpu";
            steps: components["schemas"]["KernelStep"][];
            omitted: number;
            transfers: components["schemas"]["Transfer"][];
        };
        Quantisation: {
            original_bytes: number;
            tensors: {
                [key: string]: number;
            };
            error: number | null;
            rms: number | null;
            top1_agreement: number | null;
            cosine: number | null;
            boxes_matched: number | null;
            divergence: number | null;
            encoding: ("int8" | "int4" | "float16" | "uint8" | "uint16") | null;
            rounded_inputs: number;
            max_error: number | null;
            notes: string[];
            readonly kept: string | null;
        };
        QueryDetection: {
            kind: "queries";
            boxes: string;
            activation: "softmax" | "sigmoid";
            most: number;
        };
        QuestionAnswering: {
            name: "question-answering";
            start: string;
            end: string;
        };
        Recipe: {
            backend: "webgpu" | "webgl" | "wasm" | "cpu";
            flags: {
                [key: string]: boolean | number | string;
            };
            precompile: boolean;
            readback: "async" | "sync";
            threads: number | null;
            chain: ("webgpu" | "webgl" | "wasm" | "cpu")[];
            runtime: "tfjs" | "tensorlap";
            tiling: ("hardware" | "software" | "direct" | "staged" | "wide") | null;
            half: boolean;
        };
        Reference: {
            samples: components["schemas"]["Sample"][];
            tolerance: number;
            rms_tolerance: number | null;
            proves_nothing: boolean;
            against: "python" | "quantised" | "cpu";
            cases: number;
        };
        ReportKey: {
            key: string;
            model: string;
            origins: string[];
        };
        Result: {
            format: 1;
            id: string;
            benchmark: string;
            bundle: string;
            recipe: components["schemas"]["Recipe"];
            started_at: string;
            label: string | null;
            preset: "quick" | "thorough";
            page_version: string;
            device: components["schemas"]["Device"];
            outcome: components["schemas"]["Measured"] | components["schemas"]["Unmeasured"];
            lab: components["schemas"]["LabCase"] | null;
            received_at: string;
            model: string;
            environment_id: string;
            device_name: string;
            backend_name: string;
            summary: components["schemas"]["Summary"] | null;
            problem: string | null;
            cautions: components["schemas"]["Caution"][];
            breakdown: components["schemas"]["Breakdown"] | null;
            throughputs: components["schemas"]["Throughput"][];
            sweep_notes: string[];
            findings: components["schemas"]["Insight"][];
            handover: string[];
        };
        Revision: {
            id: string;
            newest_model: string | null;
        };
        Run: {
            format: 1;
            id: string;
            benchmark: string;
            bundle: string;
            recipe: components["schemas"]["Recipe"];
            started_at: string;
            label: string | null;
            preset: "quick" | "thorough";
            page_version: string;
            device: components["schemas"]["Device"];
            outcome: components["schemas"]["Measured"] | components["schemas"]["Unmeasured"];
            lab: components["schemas"]["LabCase"] | null;
        };
        RunComparison: {
            base: components["schemas"]["Result"];
            new: components["schemas"]["Result"];
            comparison: components["schemas"]["Comparison"];
        };
        RunList: {
            runs: components["schemas"]["Result"][];
            next: number | null;
        };
        Sample: {
            name: string | null;
            inputs: components["schemas"]["StoredTensor"][];
            outputs: components["schemas"]["StoredTensor"][];
            quantised_outputs: components["schemas"]["StoredTensor"][];
            texts: {
                [key: string]: string;
            };
        };
        Score: {
            output: string;
            metric: "accuracy" | "mean_error";
            samples: number;
            original: number;
            converted: number | null;
        };
        Share: {
            name: string;
            ms: number;
            share: number;
            calls: number;
            where: string;
            output_bytes: number;
            slowest: number;
        };
        Snippet: {
            code: string;
        };
        SpeechRecognition: {
            sampling_rate: number;
            shortest: number;
            longest: number;
            name: "automatic-speech-recognition";
            output: string;
            layout: components["schemas"]["WhisperLayout"] | components["schemas"]["CtcLayout"];
            decoding: components["schemas"]["Decoding"] | null;
        };
        Spread: {
            median: number;
            p95: number;
        };
        Stages: {
            parts_ms: number[][];
            handover_ms: number[];
            handover_bytes: number;
        };
        StartedBackend: {
            tfjs: string | null;
            renderer: string | null;
            software: boolean;
            threads: number | null;
            precision: 16 | 32;
            clock_ms: number;
            flags: {
                [key: string]: boolean | number | string;
            };
            runtime_bytes: number | null;
        };
        Status: {
            demos: components["schemas"]["Demo"][];
            guest: boolean;
            manages: boolean;
            upload_bytes: number;
            lan_link: string | null;
            lan_link_revoked: boolean;
        };
        Step: {
            title: string;
            recipes: components["schemas"]["Recipe"][];
            trials: number;
            confirms: boolean;
        };
        StoredTensor: {
            name: string;
            dtype: "float32" | "int32" | "bool" | "string";
            shape: number[];
            offset: number;
            strings: string[] | null;
        };
        Stretch: {
            at_ms: number;
            median_ms: number;
        };
        Summary: {
            first: components["schemas"]["Estimate"];
            first_cache: "cold" | "warm" | "unknown";
            repeat: components["schemas"]["Estimate"] | null;
            steady: components["schemas"]["Estimate"];
            p90: number | null;
            p99: number | null;
            samples: number;
            outliers: number[][];
            phases: components["schemas"]["Phases"];
            warmup_inferences: number;
            http_cache: "cold" | "warm" | "unknown";
            shader_cache: "cold" | "warm" | "unknown";
            gpu_bytes: number | null;
            gpu_peak_bytes: number | null;
            wasm_bytes: number | null;
            shaders: number | null;
            leaked_tensors: number;
            worst_check: components["schemas"]["Check"];
            task_times: components["schemas"]["TaskTimes"] | null;
            pace: components["schemas"]["PaceSummary"];
            loss: number | null;
            blocking_first_ms: number | null;
            blocking_steady_ms: number | null;
            sustained_ratio: number | null;
        };
        Sweep: {
            points: components["schemas"]["SweepPoint"][];
            unbatched: string | null;
        };
        SweepPoint: {
            feeding: "single" | "queued" | "batched";
            size: number;
            samples_ms: number[];
            matches: boolean;
        };
        Tabular: {
            name: "tabular";
            output: string;
            activation: ("softmax" | "sigmoid" | "none") | null;
            cells: {
                [key: string]: components["schemas"]["ColumnRules"];
            };
        };
        TaskTimes: {
            input: string;
            prepare_ms: number;
            finish_ms: number;
        };
        TextGeneration: {
            name: "text-generation" | "text2text";
            output: string;
            decoding: components["schemas"]["Decoding"];
            chats: boolean;
        };
        TextPreprocessing: {
            kind: "keras" | "hugging_face";
            input: string;
            ports: string[];
        };
        Throughput: {
            feeding: "single" | "queued" | "batched";
            size: number;
            latency_ms: number;
            per_second: number;
        };
        TokenClassification: {
            name: "token-classification";
            output: string;
            activation: "softmax" | "sigmoid" | "none";
        };
        Trade: {
            rows: components["schemas"]["EncodingRow"][];
            device: string | null;
            chosen: string | null;
            advice: string;
        };
        Traffic: {
            count: number;
            bytes: number;
        };
        Transfer: {
            kind: "upload" | "readback";
            node: string | null;
            count: number;
            bytes: number;
        };
        Trial: {
            visit: "first" | "repeat";
            http_cache: "cold" | "warm" | "unknown";
            shader_cache: "cold" | "warm" | "unknown";
            backend_ms: number;
            download_ms: number;
            load_ms: number;
            first_ms: number;
            warmup_ms: number[];
            settled: boolean;
            steady_ms: number[];
            gpu_bytes: number | null;
            gpu_peak_bytes: number | null;
            wasm_bytes: number | null;
            shaders: number | null;
            leaked_tensors: number;
            checks: components["schemas"]["Check"][];
            task_times: components["schemas"]["TaskTimes"] | null;
            pace: components["schemas"]["Pace"] | null;
        };
        Trouble: {
            code: "device" | "download" | "lost" | "memory" | "model" | "other" | "shader" | "unavailable" | "unsupported";
            fallback: string | null;
            visits: number;
        };
        Tuning: {
            id: string;
            bundle: string;
            goal: "first" | "steady" | "memory";
            backends: ("webgpu" | "webgl" | "wasm" | "cpu")[];
            runtimes: ("tfjs" | "tensorlap")[];
            as_shipped: boolean;
            budget_seconds: number;
            spent_seconds: number;
            tried: components["schemas"]["Run"][];
            confirmation: components["schemas"]["Run"][];
        };
        TuningAnswer: {
            step: components["schemas"]["Step"] | null;
            attempts: components["schemas"]["Attempt"][];
            outcome: components["schemas"]["Outcome"] | null;
        };
        TuningList: {
            tunings: components["schemas"]["ListedTuning"][];
        };
        Unmeasured: {
            verdict: "failed" | "unavailable";
            cause: "missing" | "unsupported" | "timeout" | "lost" | "shader" | "memory" | "download" | "crash" | "unsteady" | "error";
            reason: string;
        };
        VisitGroup: {
            visits: number;
            fell_back: number;
            failed: number;
            device: string;
            runtime: ("tfjs" | "tensorlap") | null;
            backend: ("webgpu" | "webgl" | "wasm" | "cpu") | null;
            load: components["schemas"]["Spread"] | null;
            first: components["schemas"]["Spread"] | null;
            steady: components["schemas"]["Spread"] | null;
        };
        VisitSummary: {
            visits: number;
            fell_back: number;
            failed: number;
            groups: components["schemas"]["VisitGroup"][];
            troubles: components["schemas"]["Trouble"][];
        };
        WhisperLayout: {
            kind: "whisper";
            hop: number;
            frame_length: number;
            frames: number;
            frames_per_timestamp: number;
            languages: {
                [key: string]: number;
            };
            tasks: {
                [key: string]: number;
            };
            language: string | null;
            task: string | null;
            no_timestamps: number;
            latest_first_timestamp: number | null;
        };
        Winner: {
            recipe: components["schemas"]["Recipe"];
            code: string;
            file: string;
        };
        YoloDetection: {
            kind: "yolo";
            row: "classes" | "objectness" | "corners" | "indexed";
            is_transposed: boolean;
            is_normalised: boolean;
        };
        ZeroShotClassification: {
            name: "zero-shot-classification";
            output: string;
            activation: "softmax" | "sigmoid" | "none";
            entailment: number;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
