!!python/object:nerfstudio.engine.trainer.TrainerConfig
_target: !!python/name:nerfstudio.engine.trainer.Trainer ''
data: &id002 !!python/object/apply:pathlib.PosixPath
- FOLDER
- dataset
experiment_name: .
gradient_accumulation_steps: {}
load_checkpoint: null
load_config: null
load_dir: null
load_scheduler: false
load_step: null
log_gradients: false
logging: !!python/object:nerfstudio.configs.base_config.LoggingConfig
  local_writer: !!python/object:nerfstudio.configs.base_config.LocalWriterConfig
    _target: !!python/name:nerfstudio.utils.writer.LocalWriter ''
    enable: true
    max_log_size: 10
    stats_to_track: !!python/tuple
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Iter (time)
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Train Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test PSNR
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Vis Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - Test Rays / Sec
    - !!python/object/apply:nerfstudio.utils.writer.EventName
      - ETA (time)
  max_buffer_size: 20
  profiler: basic
  relative_log_dir: !!python/object/apply:pathlib.PosixPath []
  steps_per_log: 10
machine: !!python/object:nerfstudio.configs.base_config.MachineConfig
  device_type: cpu
  dist_url: auto
  machine_rank: 0
  num_devices: 1
  num_machines: 1
  seed: 42
max_num_iterations: 2400
method_name: visctrl
mixed_precision: false
optimizers:
  bilateral_grid:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: &id001 !!python/name:torch.optim.adam.Adam ''
      eps: 1.0e-15
      fused: true
      lr: 0.002
      max_norm: null
      weight_decay: 0
    scheduler: null
  features_dc:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.0025
      max_norm: null
      weight_decay: 0
    scheduler: null
  features_rest:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.000125
      max_norm: null
      weight_decay: 0
    scheduler: null
  means:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.00016
      max_norm: null
      weight_decay: 0
    scheduler: null
  opacities:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.05
      max_norm: null
      weight_decay: 0
    scheduler: null
  quats:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.001
      max_norm: null
      weight_decay: 0
    scheduler: null
  scales:
    optimizer: !!python/object:scenes.plugin.training.FusedAdamConfig
      _target: *id001
      eps: 1.0e-15
      fused: true
      lr: 0.005
      max_norm: null
      weight_decay: 0
    scheduler: null
output_dir: !!python/object/apply:pathlib.PosixPath
- FOLDER
- run
pipeline: !!python/object:nerfstudio.pipelines.base_pipeline.VanillaPipelineConfig
  _target: !!python/name:nerfstudio.pipelines.base_pipeline.VanillaPipeline ''
  datamanager: !!python/object:scenes.plugin.datamanager.VisCtrlDataManagerConfig
    _target: !!python/name:scenes.plugin.datamanager.VisCtrlDataManager ''
    at: null
    box: null
    cache_images: gpu
    cache_images_type: uint8
    camera_res_scale_factor: 1.0
    data: *id002
    dataparser: !!python/object:scenes.plugin.dataparser.CaptureDataParserConfig
      _target: !!python/name:scenes.plugin.dataparser.CaptureDataParser ''
      data: !!python/object/apply:pathlib.PosixPath []
      downscale_factor: null
      train_split_fraction: 0.9
    device: null
    edit_at: null
    edit_prompt: null
    edit_words: null
    editor: null
    eval_image_indices: !!python/tuple
    - 0
    eval_num_images_to_sample_from: -1
    eval_num_times_to_repeat_images: -1
    every_view: null
    exclude: null
    feather: null
    fps_reset_every: 100
    grow: null
    images_on_gpu: false
    invert: null
    key_views_longest_gap: null
    key_views_unseen: null
    keyframe: null
    mask: null
    masks_on_gpu: false
    max_thread_workers: null
    model: null
    patch_keep_parts: null
    patch_scale: null
    patch_shading: null
    patch_tokens: null
    point: null
    precision: null
    preset: null
    prompt: null
    reference: null
    reference_mask: null
    reference_prompt: null
    sam: null
    seed: null
    start_from: null
    strength: null
    subject: null
    subjects: null
    tracking_detector: null
    tracking_features: null
    tracking_model: null
    tracking_select_size: null
    tracking_size: null
    train_cameras_sampling_seed: 42
    train_cameras_sampling_strategy: random
    victoria_blend: null
    victoria_blend_from: null
    victoria_guidance: null
    victoria_linking: null
    victoria_parser: null
    victoria_step_size: null
    victoria_steps: null
    victoria_structure: null
    victoria_threshold: null
    visctrl_alpha: null
    visctrl_correct_drift: null
    visctrl_first_steps: null
    visctrl_guidance: null
    visctrl_passes: null
    visctrl_start_layer: null
    visctrl_start_step: null
    visctrl_steps: null
    visctrl_warm_passes: null
    weigh_references: null
  model: !!python/object:scenes.plugin.model.PortableSplatfactoConfig
    _target: !!python/name:scenes.plugin.model.PortableSplatfacto ''
    background_color: random
    camera_optimizer: !!python/object:nerfstudio.cameras.camera_optimizers.CameraOptimizerConfig
      _target: !!python/name:nerfstudio.cameras.camera_optimizers.CameraOptimizer ''
      mode: 'off'
      optimizer: null
      rot_l2_penalty: 0.001
      scheduler: null
      trans_l2_penalty: 0.01
    collider_params:
      far_plane: 6.0
      near_plane: 2.0
    color_corrected_metrics: false
    cull_alpha_thresh: 0.1
    cull_scale_thresh: 0.5
    cull_screen_size: 0.15
    densify_grad_thresh: 0.0008
    densify_size_thresh: 0.01
    enable_collider: true
    eval_num_rays_per_chunk: 4096
    grid_shape: !!python/tuple
    - 16
    - 16
    - 8
    loss_coefficients:
      rgb_loss_coarse: 1.0
      rgb_loss_fine: 1.0
    lpips: false
    max_gauss_ratio: 10.0
    max_gaussians: null
    n_split_samples: 2
    num_downscales: 2
    num_random: 50000
    output_depth_during_training: false
    prompt: null
    random_init: false
    random_scale: 10.0
    rasterize_mode: classic
    refine_every: 100
    reset_alpha_every: 30
    resolution_schedule: 3000
    sh_degree: 3
    sh_degree_interval: 1000
    split_screen_size: 0.05
    ssim_lambda: 0.2
    stop_screen_size_at: 4000
    stop_split_at: 15000
    use_absgrad: true
    use_bilateral_grid: false
    use_scale_regularization: false
    warmup_length: 500
project_name: nerfstudio-project
prompt: null
relative_model_dir: !!python/object/apply:pathlib.PosixPath
- FOLDER
- run
- nerfstudio_models
save_only_latest_checkpoint: true
start_paused: false
steps_per_eval_all_images: 1000
steps_per_eval_batch: 0
steps_per_eval_image: 100
steps_per_save: 2000
timestamp: .
use_grad_scaler: false
viewer: !!python/object:nerfstudio.configs.base_config.ViewerConfig
  camera_frustum_scale: 0.1
  default_composite_depth: true
  image_format: jpeg
  jpeg_quality: 75
  make_share_url: false
  max_num_display_images: 512
  num_rays_per_chunk: 32768
  quit_on_train_completion: true
  relative_log_filename: viewer_log_filename.txt
  websocket_host: 127.0.0.1
  websocket_port: null
  websocket_port_default: 7007
vis: viewer
