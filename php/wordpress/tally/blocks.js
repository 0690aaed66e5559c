// The two blocks in the editor. src/Blocks.php declares their attributes, and renders them.
(({ blocks, blockEditor, components, element, i18n, serverSideRender }) => {
  const { createElement: make } = element;
  const { __ } = i18n;
  // WordPress 6.8 deprecates the look that controls have without these.
  const look = { __next40pxDefaultSize: true, __nextHasNoMarginBottom: true };

  const number = (name, label, min) => ({ attributes, setAttributes }) =>
    make(components.TextControl, {
      ...look,
      type: 'number',
      label,
      min,
      value: attributes[name],
      onChange: (text) => setAttributes({ [name]: Math.max(min, parseInt(text, 10) || 0) }),
    });

  const choice = (name, label, options) => ({ attributes, setAttributes }) =>
    make(components.SelectControl, {
      ...look,
      label,
      value: attributes[name],
      options: Object.entries(options).map(([value, text]) => ({ value, label: text })),
      onChange: (value) => setAttributes({ [name]: value }),
    });

  function register(name, title, icon, whenEmpty, controls) {
    const EmptyResponsePlaceholder = () => make('p', null, whenEmpty);
    function edit(props) {
      const postId = props.context?.postId;
      const settings = controls.map((Control, key) => make(Control, { ...props, key }));
      return make(
        'div',
        blockEditor.useBlockProps(),
        make(blockEditor.InspectorControls, null, make(components.PanelBody, { title }, settings)),
        make(components.Disabled, null, make(serverSideRender, {
          block: name,
          attributes: props.attributes,
          urlQueryArgs: Number.isInteger(postId) ? { post_id: postId } : {},
          EmptyResponsePlaceholder,
        })),
      );
    }
    blocks.registerBlockType(name, { title, icon, category: 'widgets', keywords: ['tally'], edit, save: () => null });
  }

  const days = number('days', __('Days, or 0 for all time', 'tally'), 0);
  register('tally/views', __('View count', 'tally'), 'visibility', __("The post's views", 'tally'), [
    choice('show', __('Show', 'tally'), { views: __('Views', 'tally'), visitors: __('Visitors', 'tally') }),
    days,
  ]);
  register('tally/most-read', __('Most read', 'tally'), 'chart-bar', __('Nothing has been read yet.', 'tally'), [
    number('count', __('How many', 'tally'), 1),
    choice('type', __('Of', 'tally'), { post: __('Posts', 'tally'), page: __('Pages', 'tally'), any: __('All', 'tally') }),
    days,
  ]);
})(window.wp);
